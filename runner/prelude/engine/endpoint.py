"""Finds the engine as the `docker` command does: DOCKER_HOST, else the chosen context, else the default."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from prelude import storage
from prelude.errors import UsageError
from prelude.text import one_line

DEFAULT_ADDRESS = "unix:///var/run/docker.sock"


class Endpoint(BaseModel):
    model_config = ConfigDict(frozen=True)

    address: str
    certificates: Path | None = None
    """For TLS, the folder of `ca.pem`, `cert.pem` and `key.pem`."""
    ssh_variables: tuple[tuple[str, str], ...] = Field((), repr=False)


class _DockerConfig(BaseModel):
    context: str = Field("", alias="currentContext")


class _Place(BaseModel):
    host: str = Field(alias="Host")


class _Places(BaseModel):
    docker: _Place


class _Context(BaseModel):
    places: _Places = Field(alias="Endpoints")


def config_folder(environ: Mapping[str, str]) -> Path:
    """Where the `docker` command keeps its settings."""
    folder = environ.get("DOCKER_CONFIG") or Path(environ.get("HOME") or Path.home(), ".docker")
    # The daemon works in another folder than the command.
    return Path(environ.get("PWD", "/"), folder)


def locate(environ: Mapping[str, str]) -> Endpoint:
    here, folder = Path(environ.get("PWD", "/")), config_folder(environ)
    if address := environ.get("DOCKER_HOST", "").strip():
        wants_tls = any(environ.get(f"DOCKER_{name}") for name in ("TLS", "TLS_VERIFY", "CERT_PATH"))
        certificates = here / (environ.get("DOCKER_CERT_PATH") or folder) if wants_tls else None
    else:
        address, certificates = _from_context(folder, environ.get("DOCKER_CONTEXT", "").strip())
    if not address.startswith("ssh://"):
        return Endpoint(address=address, certificates=certificates)
    names = ("HOME", "PATH", "SSH_AUTH_SOCK", "KRB5CCNAME")
    return Endpoint(address=address, ssh_variables=tuple((n, environ[n]) for n in names if n in environ))


def _from_context(folder: Path, name: str) -> tuple[str, Path | None]:
    if not name and (folder / "config.json").exists():
        name = storage.load(folder / "config.json", _DockerConfig).context
    if name in ("", "default"):
        return DEFAULT_ADDRESS, None
    digest = hashlib.sha256(name.encode()).hexdigest()
    described = folder / "contexts/meta" / digest / "meta.json"
    if not described.exists():
        raise UsageError(
            f"There is no Docker context named {one_line(name)}. `docker context ls` lists them."
        )
    certificates = folder / "contexts/tls" / digest / "docker"
    return storage.load(
        described, _Context
    ).places.docker.host, certificates if certificates.is_dir() else None
