"""Reads the policy, once it is known that only root could have written it."""

import hashlib
import os
import stat
from pathlib import Path

from prelude import storage
from prelude.errors import UsageError
from prelude.policy.model import Policy, PolicyInForce
from prelude.scope.parsing import parse_document

PATH = Path("/etc/prelude/policy.json")
ROOT = 0
MAX_BYTES = 1024 * 1024


def read_policy() -> tuple[Policy, PolicyInForce | None]:
    """A machine that has none gets one that caps nothing."""
    try:
        if not _exists(PATH.parent):
            return Policy(), None
        # Whoever can write to the folder could have taken the policy out of it.
        _require_roots_alone(PATH.parent)
        if not _exists(PATH):
            return Policy(), None
        _require_roots_alone(PATH)
        content = storage.read(PATH, MAX_BYTES)
        policy = parse_document(content, str(PATH), Policy, '{"max_rps": 50}')
    except (OSError, UsageError) as error:
        cause = f"Cannot read {PATH}: {error.strerror}." if isinstance(error, OSError) else str(error)
        raise UsageError(
            f"{cause.rstrip('.')}. "
            "That is this machine's policy, so nothing runs until an administrator mends it."
        ) from error
    digest = hashlib.sha256(content).hexdigest()
    return policy, PolicyInForce(path=str(PATH), name=policy.name, sha256=digest, caps=policy.describe())


def _exists(path: Path) -> bool:
    """Only a plain "no such file" is a no. A link that leads nowhere exists."""
    try:
        path.lstat()
    except FileNotFoundError:
        return False
    return True


def _require_roots_alone(path: Path) -> None:
    """The same goes for each folder on the way, and for wherever a link leads."""
    # This raises on a loop of links, so the walk ends.
    path.stat()
    for part in (*reversed(path.parents), path):
        facts = part.lstat()
        if facts.st_uid not in (0, ROOT):
            raise UsageError(f"{part} is not root's, and {PATH} depends on it")
        if stat.S_ISLNK(facts.st_mode):
            _require_roots_alone(part.parent / os.readlink(part))
        # In a sticky folder, others can add files but cannot replace root's.
        elif facts.st_mode & 0o022 and not (stat.S_ISDIR(facts.st_mode) and facts.st_mode & stat.S_ISVTX):
            raise UsageError(f"Others than root can write to {part}, and {PATH} depends on it")
