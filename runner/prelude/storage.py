"""How Prelude keeps files: atomic writes, bounded reads, and JSON that carries its format's version."""

import json
import os
import secrets
import stat
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from prelude.errors import UsageError
from prelude.text import inert_json, one_line

FORMAT_VERSION = 1
MAX_BYTES = 64 * 1024 * 1024
OWNER_ONLY = 0o600

Model = TypeVar("Model", bound=BaseModel)


def write_atomically(path: Path, data: bytes, mode: int | None = None) -> None:
    """Readers see the old content or the new, also after a crash."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with scratch.open("xb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def rewrite(path: Path, data: bytes) -> None:
    """The same for a file of the user's, which keeps its mode and stays behind its link."""
    path = path.resolve()
    write_atomically(path, data, stat.S_IMODE(path.stat().st_mode) if path.exists() else None)


def for_owner(path: str, flags: int) -> int:
    """An opener for `open`: a file that it makes can be read by its owner alone."""
    return os.open(path, flags, OWNER_ONLY)


def save(path: Path, model: BaseModel, mode: int | None = None) -> None:
    write_atomically(path, inert_json(model.model_dump_json(indent=2, by_alias=True)).encode() + b"\n", mode)


def measure(path: Path, limit: int) -> int:
    """The size of a regular file of at most `limit` bytes. Any other is refused."""
    try:
        facts = path.stat()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    if not stat.S_ISREG(facts.st_mode):
        raise UsageError(f"Cannot read {path}: it is not a regular file.")
    if facts.st_size > limit:
        raise _too_large(path, limit)
    return facts.st_size


def read(path: Path, limit: int = MAX_BYTES) -> bytes:
    """A file that a user or a clone supplied. One that is too large is refused before it is read."""
    size = measure(path, limit)
    try:
        with path.open("rb") as file:
            content = file.read(size + 1)
            if len(content) > size:
                # It is still growing, or it is one of those under /proc, which tell no size.
                content += file.read(limit - size)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > limit:
        raise _too_large(path, limit)
    return content


def load(path: Path, model: type[Model], limit: int = MAX_BYTES) -> Model:
    return parse(read(path, limit), model, str(path))


def parse(data: bytes, model: type[Model], name: str) -> Model:
    """Validate one stored JSON document. One from a newer Prelude is refused."""
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is not valid JSON: {error}.") from error
    version = document.get("version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise UsageError(f"{name} was written by a newer Prelude (format {version}). Upgrade to read it.")
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise UsageError(f"{name}: {explain(error)}") from error


def explain(error: ValidationError) -> str:
    """Name each wrong field and what is wrong with it, without echoing its value."""
    problems = []
    for problem in error.errors()[:5]:
        field = one_line(".".join(map(str, problem["loc"])), 80)
        reason = one_line(problem["msg"].removeprefix("Value error, "))
        problems.append(f"{field}: {reason}" if field else reason)
    return "; ".join(problems)


def _too_large(path: Path, limit: int) -> UsageError:
    most = f"{limit >> 20} MB" if limit >> 20 else f"{limit >> 10} KB"
    return UsageError(f"Cannot read {path}: it is over {most}, the limit for such a file.")
