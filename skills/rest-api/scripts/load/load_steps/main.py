"""The command: choose a few reads, step each up, and compare it with the earlier run."""

import time
from contextlib import suppress
from dataclasses import asdict

from rest.cases import render
from rest.mapping import NothingFound, map_api
from rest.safety import why_left_out
from rest.samples import Sampler
from toolkit import output
from toolkit.client import Client
from toolkit.command import Job
from toolkit.errors import Unfit
from toolkit.exchange import Ending, Request
from toolkit.finding import suggest
from toolkit.proof import Inconclusive
from toolkit.scope import Load

from load_steps.checks import own_time
from load_steps.findings import Read
from load_steps.history import History, Record, slowdown_limit
from load_steps.wrk import WINDOW, Failures, Step, ladder, measure

_MOST_READS = 3
_MOST_TRIED = 20
_CROWD = 12
_LONGEST_STEP = 5
_AROUND_A_READ = 4.5  # seconds for single requests, for starting wrk and for a script


def fits(job: Job) -> Load:
    job.client()
    if job.scope.load is None or "load" not in job.scope.allowed:
        raise Unfit("The scope does not allow `load` on this target now.")
    return job.scope.load


def run(job: Job) -> None:
    load = fits(job)
    job.end = min(job.end, time.monotonic() + load.seconds - 1)
    test = _LoadTest(job.client(), load.max_rps)
    try:
        job.work(lambda: test.run(job.rest_specs), test.client)
    finally:
        test.conclude()


class _LoadTest:
    def __init__(self, client: Client, max_rps: float) -> None:
        self.client = client
        self._ladder = ladder(max_rps)
        self._history = History()
        self._gaps = {"Load": "the time ran out before it began"}
        self._why_none = "found no read that needs no id and is answered within a second"
        self._measured: list[str] = []
        self._remarks: list[str] = []

    def run(self, specs: list[str]) -> None:
        reads = self._choose(specs)
        self._gaps = {f"Load on {read.where}": "the time ran out" for read in reads}
        if not reads:
            self._gaps["Load"] = self._why_none
        names = sorted(read.where for read in reads)
        output.write_notes(output.tool, {"Reads under load; the figures are in load.json": names})
        for done, read in enumerate(reads):
            share = self.client.remaining / (len(reads) - done) - _AROUND_A_READ
            if self.client.remaining > len(self._ladder) + _AROUND_A_READ:
                try:
                    self._step_up(read, max(1, min(int(share / len(self._ladder)), _LONGEST_STEP)))
                except Inconclusive as why:
                    self._gaps[f"Load on {read.where}"] = str(why)

    def conclude(self) -> None:
        output.not_tested(self._gaps.copy().items())
        if self._measured:
            output.looked_at(performance=f"Rising load was put on {', '.join(self._measured)}.")
        if self._remarks:
            expected = "No errors under the allowed load, and times like the earlier run's."
            suggest("Load shows errors or slower answers", "the API as a whole", expected, self._remarks)

    def _choose(self, specs: list[str]) -> list[Read]:
        """Those that fail in one small crowd, then those of the earlier run, then the longest answers."""
        client, operations = self.client, []
        with suppress(NothingFound):
            operations = map_api(client, *specs).operations
        plain = [o for o in operations if o.method == "GET" and not o.items]
        plain = [o for o in plain if not why_left_out(o, client.settings, ())]
        plain.sort(key=lambda o: (o.label not in self._history.records, -len(o.parameters)))
        found: dict[tuple[bool, bool, int, str], Read] = {}
        give_up_at = client.remaining * 0.7
        crowd = max(1, min(_CROWD, int(client.settings.scope.max_rps / 4)))
        for operation in plain[:_MOST_TRIED]:
            if found and client.remaining < give_up_at:
                break
            path = render(Sampler(operation).case()).path
            request = Request("GET", path, cleared=operation.prefix)
            answer, is_known = client.send(request), operation.label in self._history.records
            if answer.obstacle and not (operation.is_page and answer.succeeded):
                self._why_none = client.settings.why_turned_away(answer.obstacle)
            elif answer.succeeded and answer.ending is Ending.WHOLE and (answer.seconds < 1 or is_known):
                copes = all(each.status < 500 for each in client.at_once(request, crowd))
                read = Read(client, operation.label, request, answer.obstacle)
                found[copes, not is_known, -len(answer.body), read.where] = read
        return [found[rank] for rank in sorted(found)[:_MOST_READS]]

    def _step_up(self, read: Read, seconds: int) -> None:
        client, where, earlier = self.client, read.where, self._history.records.get(read.where)
        own = own_time(client, read.request, read.usual)
        limit = slowdown_limit(earlier.own_ms) if earlier else own
        slower = bool(earlier and own > limit and read.is_slower(earlier.own_ms, own, limit))
        time.sleep(WINDOW)  # or the first step would wait behind the requests so far
        steps: list[Step] = []
        gap, failures = None, Failures()
        for connections, pause in self._ladder:
            try:
                if client.remaining < seconds + 0.5:
                    raise Inconclusive("the time ran out")
                step, failures = measure(client, read.request.path, connections, seconds, pause)
            except Inconclusive as why:
                gap = f"from {connections} connections on: {why}"
                break
            steps.append(step)
            if step.errors > step.rps * seconds / 20 or failures != Failures():
                break  # a target that has begun to fail is not pushed further
        del self._gaps[f"Load on {where}"]
        self._gaps |= {f"Load on {where}": gap} if gap else {}
        if not steps:
            return
        self._measured.append(where)
        output.tested(f"Load on {where}")
        output.progress({"load": {"where": output.line(where), "steps": [asdict(step) for step in steps]}})
        last = steps[-1]
        if last.errors and not read.fails_under_load(last, failures):
            self._remarks.append(f"{where}: {last.errors} errors with {last.connections} connections")
        before = {step.connections: step for step in earlier.steps} if earlier and not slower else {}
        if (then := before.get(last.connections)) and last.p50_ms > slowdown_limit(then.p50_ms):
            self._remarks.append(
                f"{where}: median {last.p50_ms:g} ms at {last.connections} connections, was {then.p50_ms:g}"
            )
        elif own <= limit and not gap:  # a slowdown must not become the next run's yardstick
            self._history.keep(where, Record(round(max(own, 0), 1), steps))
