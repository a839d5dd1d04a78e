"""The command, and the order of the checks: the quick and sure ones first."""

import os
import subprocess
from collections.abc import Iterable

from toolkit import caution, output
from toolkit.command import Job
from toolkit.errors import TargetError, Unfit
from toolkit.exchange import Response
from toolkit.finding import suggest
from visit.addresses import route

from security_check import findings, hardening, probes, scanner
from security_check.probes import Probe
from security_check.proofs import Identity
from security_check.survey import Survey, survey

_CORS_PATHS = 10
_SCANNED_URLS = 40
_BATCH = 5  # URLs for each run of Wapiti, which reports only when it ends


def fits(job: Job) -> None:
    job.client()
    if "security-check" not in job.scope.allowed:
        raise Unfit(
            'The scope does not allow security checks: add "security-check" to the target\'s `allowed`.'
        )


def run(job: Job) -> None:
    fits(job)
    checker = _Checker(job)
    job.work(checker.run, checker.client, lambda: 0.3)
    output.not_tested((name, job.why_unfinished) for name in checker.to_do)


class _Checker:
    def __init__(self, job: Job) -> None:
        self.client, self._job = job.client(), job
        self._settings = self.client.settings
        self._https = self._settings.target.scheme == "https"
        self._who = Identity(self.client.credentials[:1])
        self._finished = job.finished  # probes, Wapiti's batches, and the causes that were reported
        self._is_served = False  # in the check that is under way
        self._obstacle: str | None = None
        modules = [name for name in scanner.MODULES if job.scope.intrusive or name not in scanner.INTRUSIVE]
        self._modules = {f"{scanner.MODULES[name]}, by Wapiti": name for name in modules}
        self.to_do = [
            "Exposed files",
            "Headers and cookies",
            "CORS",
            "The session's cookie, and redirects and markup in URLs",
            *self._modules,
        ]

    def run(self) -> None:
        start = self._settings.local(self._job.target) or "/"
        if not (first := self._get(start, self._who)).status and not self._settings.is_login(start):
            raise TargetError(f"The target does not answer ({first.detail}).")
        for folder in dict.fromkeys([start.partition("?")[0].rpartition("/")[0] + "/", "/"]):
            self._try(probes.exposed_files(folder))
        self._done()

        # What needs no browser comes before the login, which is slow.
        found = self._survey()
        self._advise(found)
        self._done()
        self._try_origins(found)
        if self._done():
            output.looked_at(configuration="Exposed files, headers, cookies and CORS were checked.")
        if self._log_in():
            found = self._survey(found)
            self._try_origins(found)
        paths = {route(answer.request.path) for answer in found.answers}
        output.write_notes("security-check", {"Checked": sorted(paths)})
        output.not_tested((f"The security of {kind}", caution.WHY) for kind in sorted(found.left_alone)[:30])
        if found.unread:
            output.not_tested([(f"The security of {found.unread} more URLs", "only the first were checked")])
        for answer in found.answers:
            self._note(answer)
            self._try(probes.parameters(answer, found.typed))
        self._done()

        with_query = [each for each in found.answers if each.succeeded and "?" in each.request.path]
        for module in self._modules.values():
            self._scan(module, with_query[:_SCANNED_URLS])
        if not self._job.scope.intrusive:
            why = "the scope does not set `limits.security_check.intrusive`"
            output.not_tested([("Path traversal and command execution", why)])

    def _survey(self, earlier: Survey | None = None) -> Survey:
        """A visitor's pages are kept beside a user's: a login page is shown only to the first."""
        reserve = self._job.remaining * 0.75
        found = survey(
            self._settings, lambda path: self._get(path, self._who), lambda: self._job.remaining > reserve
        )
        if earlier:
            known = {answer.request.path for answer in found.answers}
            found.answers += [answer for answer in earlier.answers if answer.request.path not in known]
            found.typed |= earlier.typed
            found.left_alone |= earlier.left_alone
        return found

    def _try_origins(self, found: Survey) -> None:
        data_first = sorted(found.answers, key=lambda answer: answer.json is None)
        for answer in data_first[:_CORS_PATHS]:
            self._try(probes.cross_origin(answer.request.path, self._settings.origin))

    def _done(self) -> bool:
        """A check counts as made only if the target served one of its requests."""
        name, is_served, obstacle = self.to_do.pop(0), self._is_served, self._obstacle
        self._is_served, self._obstacle = False, None
        if is_served or not obstacle:
            output.tested(f"Security: {name}")
            return True
        who = f"it {obstacle} for {self._who.user}" if self._who.user else None
        output.not_tested([(f"Security: {name}", who or self._settings.why_turned_away(obstacle))])
        return False

    def _get(self, path: str, who: Identity, headers: dict[str, str] | None = None) -> Response:
        answer = who.get(self.client, path, headers)
        self._note(answer)
        return answer

    def _note(self, answer: Response) -> None:
        # A sign-in page has headers and parameters of its own to check.
        if answer.obstacle and not answer.succeeded:
            self._obstacle = answer.obstacle
        else:
            self._is_served |= bool(answer.status)

    def _try(self, candidates: Iterable[Probe]) -> None:
        for probe in candidates:
            name = f"{self._who.user} {probe.path} {probe.headers}"
            if probe.cause in self._finished or name in self._finished:
                continue
            if probe.is_shown_by(answer := self._get(probe.path, self._who, probe.headers)):
                # A script that needs no login is shorter, and shows more.
                is_public = probe.is_shown_by(self._get(probe.path, Identity(), probe.headers))
                who = Identity() if is_public else self._who
                findings.report_probe(probe, answer, self._get(probe.control, who), who)
                self._finished.add(probe.cause)
            self._finished.add(name)

    def _log_in(self) -> bool:
        has_state = bool(os.environ.get("PRELUDE_STORAGE_STATE"))
        logins = [each for each in self._job.scope.logins if each.has_form]
        if not (has_state or logins):
            return False
        from playwright.async_api import Error
        from visit.login import SAVED, LoginFailed

        user = SAVED if has_state else logins[0].name
        try:
            self._who = Identity(self._who.credentials, user).log_in()
        except (LoginFailed, Error) as error:
            output.not_tested([(f"The site's security as {user}", f"the login failed: {error}")])
            return False
        # A saved state shows what the user saved, and a script could never see it mended.
        for cookie in () if has_state else self._who.cookies:
            for flag in hardening.missing_flags(cookie, self._https):
                findings.report_cookie(cookie["name"], flag, self._who)
        return True

    def _advise(self, found: Survey) -> None:
        """A cookie that comes without a login may guard nothing, so its flags are only advice."""
        typical = sorted(
            (each for each in found.answers if each.succeeded), key=lambda each: "html" not in each.media_type
        )
        advice = [line for answer in typical[:1] for line in hardening.missing_headers(answer, self._https)]
        cookies = [
            hardening.read_cookie(each.headers["set-cookie"])
            for each in found.answers
            if "set-cookie" in each.headers
        ]
        advice += sorted(
            {
                f"The cookie {each['name'][:60]} lacks {flag}."
                for each in cookies
                for flag in hardening.missing_flags(each, self._https)
            }
        )
        if advice:
            expected = "The usual hardening headers. A proxy in front of production may already add them."
            suggest("Headers and cookies could be hardened", "Response headers", expected, advice)

    def _scan(self, module: str, answers: list[Response]) -> None:
        name, ordinary = self.to_do[0], {each.request.path: each for each in answers}
        # Wapiti does not wait when it is asked to.
        paths = [] if self._job.throttle.account else list(ordinary)
        left = [path for path in paths if f"{module} {path}" not in self._finished]
        try:
            for batch in (left[start : start + _BATCH] for start in range(0, len(left), _BATCH)):
                seconds = self._job.remaining - 1
                for hit in scanner.scan(module, self._settings.origin, batch, self._who.headers, seconds):
                    cause, start = f"{module} in {route(hit.path)} {hit.parameter}", f"{hit.path}?"
                    matching = [
                        path for path in batch if path.startswith(start) and f"{hit.parameter}=" in path
                    ]
                    if matching and cause not in self._finished:
                        findings.report_hit(module, ordinary[matching[0]], hit, self._who)
                        self._finished.add(cause)
                for path in batch:
                    self._finished.add(f"{module} {path}")
        except (subprocess.SubprocessError, OSError) as error:
            late = isinstance(error, subprocess.TimeoutExpired)
            self._job.cut_short |= late
            why = "the time ran out" if late else f"Wapiti failed ({type(error).__name__})"
        else:
            why = "" if paths else self._job.throttle.account or "no URL with a query was found"
        if why:
            output.not_tested([(name, why)])
            self.to_do.pop(0)
        else:
            self._done()
