"""Tells whether a script that was stored with no hash has been cut. A cut script often exits 0."""

import ast
import contextlib
import re
import warnings
from collections.abc import Sequence

from prelude import storage
from prelude.errors import UsageError
from prelude.project.folder import Project

MAX_PARSED_BYTES = 256 * 1024
MAX_COPY_BYTES = 16 * 1024 * 1024

_WAY_TO_FAIL = re.compile(rb"\bexit(?:Code)?\b(?![ (]*0\b)|\b(?:raise|throw|assert|false|prove)\b|_exit\b")
_COMMENT = re.compile(rb"(?m)^[ \t]*(?:#|//).*")
_PREPARES = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Assign)


def copies(project: Project, run: str, path: str) -> list[bytes]:
    """The files of that name that were written beside the run's report."""
    found = []
    with contextlib.suppress(UsageError, OSError, ValueError):
        for finding in project.path("reports", run).glob("f-*"):
            if (finding / path).exists():
                found.append(storage.read(project.path("reports", run, finding.name, path), MAX_COPY_BYTES))
    return found


def is_start_of(content: bytes, others: Sequence[bytes]) -> bool:
    """Whether it is none of `others`, but the beginning of one."""
    own, *rest = (each.replace(b"\r", b"").rstrip() for each in (content, *others))
    return own not in rest and any(each.startswith(own) for each in rest)


def cannot_fail(script: bytes) -> bool:
    """With no copy to compare: whether it ends before anything that could report its defect."""
    if b"python" in script.partition(b"\n")[0] and len(script) <= MAX_PARSED_BYTES:
        try:
            with warnings.catch_warnings(action="ignore"):
                statements = ast.parse(script).body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            # The sandbox's Python may be newer than this one.
            pass
        else:
            if not statements or isinstance(statements[-1], _PREPARES):
                return True
    return not _WAY_TO_FAIL.search(_COMMENT.sub(b"", script))
