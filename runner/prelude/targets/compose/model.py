"""The keys of a Compose file that Prelude acts on, each brought from its short forms to its long one.

A model's dump is valid input again, so files are merged as dumps. Other keys are kept for `keys` to judge.
"""

import os
import posixpath
import re
import shlex
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_DURATION = re.compile(r"(\d{1,12}(?:\.\d{1,12})?)(h|ms|m|s|us|ns)")


def _on_host(path: str, info: ValidationInfo) -> str:
    """`~` is left as it is, and so lies beneath no folder."""
    return path if path.startswith("~") else os.path.join(info.context or "", path)


def _in_container(path: str) -> str:
    if (
        not path.startswith("/")
        or not path.isprintable()
        or not (plain := posixpath.normpath(path).strip("/"))
    ):
        raise ValueError("a path in a container must be absolute, and not its root")
    return f"/{plain}"


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _words(value: Any) -> Any:
    return shlex.split(value) if isinstance(value, str) else value


def _texts(value: list[Any]) -> list[str]:
    if not all(isinstance(each, str) for each in value):
        raise ValueError("each item of this list must be text")
    return value


def _pairs(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return {
        name: text if sign else None for name, sign, text in (each.partition("=") for each in _texts(value))
    }


def _by_name(value: Any) -> Any:
    if isinstance(value, list):
        return {name: {} for name in _texts(value)}
    return {name: each or {} for name, each in value.items()} if isinstance(value, dict) else value


def _seconds(value: Any) -> Any:
    if not isinstance(value, str) or value == "0":
        return value
    if not value or _DURATION.sub("", value):
        raise ValueError("write a duration like 5s or 1m30s")
    return sum(float(number) * SECONDS[unit] for number, unit in _DURATION.findall(value))


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


def _mount(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if ":" not in value:
        return {"target": value}
    source, target, *modes = value.split(":")
    if not source:
        raise ValueError("its source is empty")
    kind = "bind" if source[0] in "./~" else "volume"
    return {
        "type": kind,
        "source": source,
        "target": target,
        "volume": {"nocopy": "nocopy" in "".join(modes)},
    }


def _port(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    address, _, protocol = value.partition("/")
    *host, target = address.split(":")
    return {"target": target, "published": host[-1] if host else "", "protocol": protocol or "tcp"}


Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,253}$")]
HostPath = Annotated[str, AfterValidator(_on_host)]
Paths = Annotated[list[HostPath], BeforeValidator(_listed)]
Words = Annotated[list[str] | None, BeforeValidator(_words)]
Seconds = Annotated[float, BeforeValidator(_seconds)]


class Keys(BaseModel):
    model_config = ConfigDict(extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {key: value for key, value in given.items() if value is not None}
        return {} if given is None else given


class VolumeOptions(Keys):
    nocopy: bool = False


class Mount(Keys):
    type: Literal["volume", "bind", "tmpfs"] = "volume"
    source: str = ""
    target: Annotated[str, AfterValidator(_in_container)]
    volume: VolumeOptions = VolumeOptions()

    @model_validator(mode="after")
    def _find_source(self, info: ValidationInfo) -> "Mount":
        if self.type == "bind":
            if not self.source:
                raise ValueError("its source is empty")
            self.source = _on_host(self.source, info)
        return self


class Grant(Keys):
    """A secret or a config that a service is given."""

    source: str
    target: str = ""


class EnvFile(Keys):
    path: HostPath
    required: bool = True
    format: Literal["raw", ""] = ""


class Port(Keys):
    target: str
    published: str = ""
    protocol: str = "tcp"

    @property
    def number(self) -> int | None:
        """None for a range, or for UDP."""
        is_one = re.fullmatch("[0-9]{1,5}", self.target) and self.protocol.lower() == "tcp"
        return int(self.target) if is_one and 0 < int(self.target) < 65536 else None


class Dependency(Keys):
    condition: Literal["service_started", "service_healthy", "service_completed_successfully"] = (
        "service_started"
    )
    required: bool = True


class HealthCheck(Keys):
    test: Annotated[
        list[str], BeforeValidator(lambda value: ["CMD-SHELL", value] if isinstance(value, str) else value)
    ] = []
    disable: bool = False
    interval: Seconds = 0
    timeout: Seconds = 0
    start_period: Seconds = 0
    retries: int = Field(0, ge=0, le=10**9)


class Attachment(Keys):
    aliases: list[Name] = []


class Extends(Keys):
    service: str
    file: HostPath | None = None


class Deploy(Keys):
    replicas: int = 1
    restart_policy: dict[str, Any] | None = None


class Service(Keys):
    image: str = ""
    build: Any = None
    command: Words = None
    entrypoint: Words = None
    user: str = ""
    working_dir: str = ""
    stdin_open: bool = False
    environment: Annotated[dict[str, str | None], BeforeValidator(_pairs)] = {}
    env_file: Annotated[list[Annotated[EnvFile, _short_for("path")]], BeforeValidator(_listed)] = []
    volumes: list[Annotated[Mount, BeforeValidator(_mount)]] = []
    tmpfs: Annotated[
        list[Annotated[str, AfterValidator(lambda each: _in_container(each.partition(":")[0]))]],
        BeforeValidator(_listed),
    ] = []
    secrets: list[Annotated[Grant, _short_for("source")]] = []
    configs: list[Annotated[Grant, _short_for("source")]] = []
    ports: list[Annotated[Port, BeforeValidator(_port)]] = []
    expose: list[Annotated[Port, BeforeValidator(_port)]] = []
    depends_on: Annotated[dict[str, Dependency], BeforeValidator(_by_name)] = {}
    links: list[Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,253}(:[A-Za-z0-9_.-]{1,253})?$")]] = []
    healthcheck: HealthCheck = HealthCheck()
    restart: Annotated[
        str, Field(pattern=r"^(|no|false|always|unless-stopped|on-failure(:[0-9]{1,9})?)$")
    ] = ""
    container_name: Name | None = None
    hostname: Name | None = None
    networks: Annotated[dict[str, Attachment], BeforeValidator(_by_name)] = {}
    network_mode: str = ""
    profiles: list[str] = []
    scale: int = 1
    deploy: Deploy = Deploy()
    extends: Annotated[Extends | None, _short_for("service")] = None


class Content(Keys):
    """A secret or a config."""

    file: HostPath | None = None
    environment: str | None = None
    content: str | None = None


class Include(Keys):
    path: Annotated[Paths, Field(min_length=1)]
    project_directory: HostPath | None = None
    env_file: Paths = []


class Document(Keys):
    name: str = ""
    include: list[Annotated[Include, _short_for("path")]] = []
    services: dict[Name, Service] = {}
    volumes: dict[str, Keys] = {}
    networks: dict[str, Keys] = {}
    secrets: dict[str, Content] = {}
    configs: dict[str, Content] = {}
