"""Reads scope files, and remembers in `PRELUDE_HOME` which ones the user has made their own."""

import hashlib
import json
import os
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from prelude import storage
from prelude.errors import UsageError
from prelude.project.folder import Project
from prelude.scope import Scope, parse_scope
from prelude.scope.parsing import MAX_BYTES


class ScopeFile(BaseModel):
    """A scope with everything that it refers to, so that it can be frozen."""

    model_config = ConfigDict(frozen=True)

    scope: Scope
    path: Path | None = None
    """None when Prelude made the scope itself."""
    authorities: dict[str, str] = {}
    """The content of each `ca_file`."""

    @property
    def terms(self) -> str:
        """All that trusting it grants."""
        return json.dumps([self.scope.digest, self.authorities], sort_keys=True)


def read_scope(path: Path) -> ScopeFile:
    scope = parse_scope(read_bounded(path, "the scope"), str(path))
    names = {target.ca_file for target in scope.targets if target.ca_file}
    authorities = {name: _read_authority(path.parent / name) for name in names}
    return ScopeFile(scope=scope, path=path.absolute(), authorities=authorities)


def trust(home: Path, project: Project, scope_file: ScopeFile) -> None:
    """Trusting a scope withdraws the trust in the one before it."""
    storage.write_atomically(_record(home, project), _hash(scope_file.terms))


def is_trusted(home: Path, project: Project, scope_file: ScopeFile) -> bool:
    return _holds(_record(home, project), _hash(scope_file.terms))


def record_consent(home: Path, project: Project, run: str, terms: str) -> None:
    """Note that this user started this run on these terms, so that a resume or a replay may use them."""
    storage.write_atomically(_record(home, project, run), _hash(terms))


def has_consent(home: Path, project: Project, run: str, terms: str) -> bool:
    return _holds(_record(home, project, run), _hash(terms))


def _record(home: Path, project: Project, *more: str) -> Path:
    key = json.dumps([str(project.root.resolve()), *more])
    return home / "trusted" / hashlib.sha256(key.encode()).hexdigest()


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode()).hexdigest().encode()


def _holds(record: Path, digest: bytes) -> bool:
    return record.is_file() and record.read_bytes() == digest


def read_bounded(path: Path, what: str) -> bytes:
    """A file is measured first. A pipe, as in `--scope <(...)`, has no size, and is read up to the limit."""
    try:
        with path.open("rb") as file:
            fits = os.fstat(file.fileno()).st_size <= MAX_BYTES
            if fits and len(content := file.read(MAX_BYTES + 1)) <= MAX_BYTES:
                return content
    except OSError as error:
        raise UsageError(f"Cannot read {what} {path}: {error.strerror}.") from error
    raise UsageError(f"{path} is larger than {MAX_BYTES >> 20} MiB, which is the limit for {what}.")


def _read_authority(path: Path) -> str:
    """Only the certificates are kept: people put a private key in the same file."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding

    try:
        certificates = x509.load_pem_x509_certificates(read_bounded(path, "the `ca_file`"))
    except ValueError as error:
        raise UsageError(f"The `ca_file` {path} holds no certificate in PEM format.") from error
    return "".join(certificate.public_bytes(Encoding.PEM).decode() for certificate in certificates)
