"""Stored defects to test with, written as a run writes them."""

from prelude.project import evidence, memory
from prelude.project.aliases import TargetName
from prelude.project.records import Claim, Finding

SHOP = TargetName("http://localhost:8000")
SCRIPT = b"#!/bin/sh\ncurl -si $PRELUDE_TARGET/a | grep -q 'HTTP/1.1 500' || exit 0\necho DEFECT\nexit 1\n"


def proved(project, where="GET /a", script=SCRIPT, files=None, **fields):
    given = {"title": f"{where} fails", "severity": "high", "expected": "200", "actual": "500: a trace"}
    claim = Claim(**given | fields, where=where, signature="DEFECT")
    digests = {
        name: evidence.keep(project, each) for name, each in ({"run.sh": script} | (files or {})).items()
    }
    return Finding(
        **claim.model_dump() | fields,
        id="f-001",
        fingerprint=claim.identity,
        verdict="reproduced",
        repro="run.sh",
        files=digests,
    )


def store(project, target=SHOP, **fields):
    with memory.locked(project) as stored:
        return stored.keep(proved(project, **fields), target, "first", [])
