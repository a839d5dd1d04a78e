"""Writes a confirmed defect up: its record, its script and the exchanges that showed it."""

from collections.abc import Iterable
from itertools import groupby
from pprint import pformat

from toolkit.exchange import Response
from toolkit.finding import Finding
from toolkit.output import clip, line
from toolkit.transcripts import brief, transcript

from logic.model import Check
from logic.session import Api


def write_up(check: Check, api: Api, seen: str, exchanges: Iterable[list[Response]]) -> Finding:
    signature, where, oracle = line(check.signature), line(check.where), check.oracle
    arguments = pformat(check.arguments, width=110, sort_dicts=False)
    types = {name: each for name, each in api.types.items() if name in api.sent or repr(name) in arguments}
    script = f"""
from logic.listing import Listing
from logic.oracles.values import Update
from logic.session import Api, Call, ObjectType
from toolkit.wire import Wire
from {oracle.__module__} import {oracle.__name__}

TYPES = \\\n{pformat(types, width=110, sort_dicts=False)}
ARGUMENTS = \\\n{arguments}
Api(Wire({api.wire.credentials!r}), TYPES).prove({signature!r}, {oracle.__name__}, *ARGUMENTS)
"""
    expected, _, basis = " ".join((oracle.__doc__ or "").split()).partition(" Basis: ")
    return Finding(
        title=f"{where} {signature}",
        severity=check.severity,
        where=where,
        expected=expected,
        actual=line(seen, 2000),
        basis=basis[:1].upper() + basis[1:],
        steps=[step for step, _ in groupby(map(_step, exchanges))][-15:],  # a read may have been polled
        script=script,
        signature=signature,
        transcript="\n".join(clip(transcript(each), 2500) for together in exchanges for each in together),
    )


def _step(together: list[Response]) -> str:
    how = f", {len(together)} times at once," * (len(together) > 1)
    statuses = ", ".join(str(each.status) for each in together)
    return f"Send{how} {line(brief(together[0].request), 500)} (answered {statuses})"
