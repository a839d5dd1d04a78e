"""Decides what a Compose file starts: which services, in which order, and what each is given."""

import graphlib
import os
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path

from prelude.errors import UsageError
from prelude.targets.compose import keys, model
from prelude.targets.compose.loading import Loader
from prelude.targets.image_names import require_image_name
from prelude.text import one_line

MAX_SERVICES, MAX_MOUNTS, MAX_RESTARTS = 50, 200, 5
# Many files mount these only to show the host's time, so they are left out and not refused.
CLOCK = ("/etc/localtime", "/etc/timezone")
KERNEL = ("proc", "sys", "dev")


@dataclass(frozen=True)
class Member:
    """A service that is to be started."""

    name: str
    written: model.Service
    images: list[str]
    """The names that its image may have."""
    hosts: list[str]
    ports: list[int]
    after: dict[str, str]
    """The condition that each of these services must meet first."""
    env: dict[str, str | None]
    volumes: dict[str, tuple[str, bool]]
    """By target: the volume's name, and whether it starts with what the image has there."""
    copies: dict[str, Path | bytes]
    """By target."""
    restarts: int


class Plan:
    """Raises `UsageError` on a file that is wrong or asks for too much."""

    def __init__(self, loader: Loader, service: str | None, port: int | None) -> None:
        given, self._loader = loader.variables, loader
        self._document = document = loader.load()
        name = self._variable("COMPOSE_PROJECT_NAME") or document.name or Path(loader.files[0]).parent.name
        self.project = re.sub(r"[^a-z0-9_-]", "", name.lower()).lstrip("_-")
        self.secrets: list[str] = []
        """The content of each secret."""
        self.notes = [f"{os.path.basename(each)} is merged in, as Compose does." for each in loader.files[1:]]
        with loader.reading(loader.files[0]):
            active = self._active()
            self.tested = self._tested(service, active)
            self.members = {name: self._member(name) for name in self._in_order([self.tested, *active])}
            """Each comes after those that it depends on."""
        tested = self.members[self.tested]
        tested.env.update({name: given[name] for name in given.keys() - loader.interpolator.asked})
        self.address_port, self.port = _ports(tested, port)

    def _variable(self, name: str) -> str | None:
        return self._loader.interpolator.look_up(name, self._loader.variables)

    def _active(self) -> list[str]:
        profiles = {each.strip() for each in (self._variable("COMPOSE_PROFILES") or "").split(",")}
        return [
            name
            for name, each in self._document.services.items()
            if (not each.profiles or profiles & {"*", *each.profiles}) and each.scale and each.deploy.replicas
        ]

    def _tested(self, named: str | None, active: list[str]) -> str:
        services = self._document.services
        if named is None and len(active) == 1:
            return active[0]
        if named is None or (named := named.strip()) not in services:
            problem = (
                "Say which service to test" if named is None else f"It has no service {one_line(named, 80)}"
            )
            raise UsageError(
                f"{problem}. --service takes one of: {one_line(', '.join(services), 600) or 'none'}."
            )
        return named

    def _in_order(self, active: list[str]) -> list[str]:
        self._after: dict[str, dict[str, str]] = {}
        waiting = list(active)
        while waiting:
            if (name := waiting.pop()) in self._after:
                continue
            service = self._document.services[name]
            implied = [link.partition(":")[0] for link in service.links]
            implied += re.findall("^service:(.*)", service.network_mode)
            wanted = dict.fromkeys(implied, model.Dependency()) | service.depends_on
            after = {
                other: each.condition for other, each in wanted.items() if each.required or other in active
            }
            if missing := sorted(after.keys() - self._document.services.keys()):
                raise UsageError(f"{name} depends on {one_line(missing[0], 80)}, which is not a service.")
            self._after[name] = dict(after)
            waiting += after
            if len(self._after) > MAX_SERVICES:
                raise UsageError(f"It starts more than {MAX_SERVICES} services. Put some under `profiles`.")
        try:
            return list(graphlib.TopologicalSorter(dict(reversed(self._after.items()))).static_order())
        except graphlib.CycleError as error:
            raise UsageError(
                f"These services depend on each other: {', '.join(error.args[1][1:])}."
            ) from error

    def _member(self, name: str) -> Member:
        service = self._document.services[name]
        try:
            keys.require_confined(service, f"services.{name}.", self._document)
            volumes, copies = self._mounts(name, service)
            env = self._environment(name, service)
        except UsageError as error:
            hint = (
                "" if name == self.tested else f" If the test does not need {name}, put it under `profiles`."
            )
            raise UsageError(f"In the service {name}: {error}{hint}") from error
        if not service.image and service.build is None:
            raise UsageError(f"The service {name} has neither `image` nor `build`.")
        # The second is what Compose 1 and podman-compose call it.
        images = [service.image] if service.image else [f"{self.project}{at}{name}".lower() for at in "-_"]
        require_image_name(images[0])
        hosts = [name, f"{self.project}-{name}-1", service.container_name, service.hostname]
        hosts += [alias for each in service.networks.values() for alias in each.aliases]
        links = (link.split(":") for other in self._after for link in self._document.services[other].links)
        hosts += [link[-1] for link in links if link[0] == name]
        policy, _, most = service.restart.partition(":")
        deployed = service.deploy.restart_policy
        restarts = policy not in ("", "no", "false") or (deployed and deployed.get("condition") != "none")
        return Member(
            name,
            service,
            images,
            hosts=list(dict.fromkeys(filter(None, hosts))),
            ports=list(
                dict.fromkeys(each.number for each in (*service.ports, *service.expose) if each.number)
            ),
            after=self._after[name],
            env=env,
            volumes=volumes,
            copies=copies,
            restarts=min(int(most or MAX_RESTARTS), MAX_RESTARTS) if restarts else 0,
        )

    def _environment(self, name: str, service: model.Service) -> dict[str, str | None]:
        loader, env = self._loader, dict[str, str | None]()
        variables = loader.variables_of[name]
        for each in service.env_file:
            if each.required or os.path.lexists(loader.folder.find(each.path)):
                env |= loader.env_file(each.path, variables, raw=each.format == "raw")
        for key, value in service.environment.items():
            env[key] = loader.interpolator.look_up(key, variables) if value is None else value
        if wrong := [
            key for key, value in env.items() if not key or "=" in key or "\0" in key + (value or "")
        ]:
            raise UsageError(f"'{one_line(wrong[0], 80)}' cannot be a variable.")
        return env

    def _mounts(
        self, name: str, service: model.Service
    ) -> tuple[dict[str, tuple[str, bool]], dict[str, Path | bytes]]:
        volumes, copies = dict[str, tuple[str, bool]](), dict[str, Path | bytes]()
        if len([*service.volumes, *service.tmpfs, *service.secrets, *service.configs]) > MAX_MOUNTS:
            raise UsageError(f"It has more than {MAX_MOUNTS} volumes, secrets and configs.")
        scratch = [model.Mount(type="tmpfs", target=each) for each in service.tmpfs]
        for target, mount in {each.target: each for each in (*scratch, *service.volumes)}.items():
            if mount.type == "bind" and mount.source in CLOCK:
                self.notes.append(f"{name} does not get the host's {mount.source}.")
            elif mount.type == "bind":
                copies[target] = self._loader.folder.find(mount.source)
            elif mount.type == "volume" and mount.source:
                if mount.source not in self._document.volumes:
                    raise UsageError(
                        f"The volume {one_line(mount.source, 80)} is not declared under `volumes`."
                    )
                keys.require_known(
                    self._document.volumes[mount.source], f"volumes.{mount.source}.", keys.VOLUME
                )
                volumes[target] = f"volume {mount.source}", not mount.volume.nocopy
            elif target != "/dev/shm":
                volumes[target] = f"{name} {target}", mount.type == "volume" and not mount.volume.nocopy
        for kind, folder in (("configs", "/"), ("secrets", "/run/secrets")):
            for grant in getattr(service, kind):
                target = posixpath.normpath(posixpath.join(folder, grant.target or grant.source))
                copies[f"/{target.lstrip('/')}"] = self._content(kind, grant.source, name)
        for target in (*volumes, *copies):
            if target.split("/")[1] in ("", *KERNEL) or not target.isprintable():
                raise keys.refusal(f"a mount at {target}")
        return volumes, copies

    def _content(self, kind: str, name: str, service: str) -> Path | bytes:
        loader, where = self._loader, one_line(f"{kind}.{name}")
        declared: model.Content | None = getattr(self._document, kind).get(name)
        if declared is None:
            raise UsageError(f"{where} is not declared.")
        keys.require_known(declared, f"{where}.")
        if declared.file and kind == "configs" and os.path.exists(path := loader.folder.find(declared.file)):
            return path
        if declared.file:
            content = loader.folder.read(declared.file)
            loader.budget.spend(1, len(content))
        elif declared.content is not None:
            content = declared.content.encode()
        elif not declared.environment:
            raise UsageError(f"{where} has no `file`, `environment` or `content`.")
        elif (
            value := loader.interpolator.look_up(declared.environment, loader.variables_of[service])
        ) is None:
            raise UsageError(
                f"{where} needs {one_line(declared.environment, 80)}. Set it with --env, or in .env."
            )
        else:
            content = value.encode()
        if kind == "secrets":
            self.secrets.append(content.decode(errors="replace").strip())
        return content


def _ports(tested: Member, given: int | None) -> tuple[int, int]:
    """The port of its address, and the one on which it listens. `--port` may be one that it publishes."""
    if given is None:
        if len(tested.ports) != 1:
            example = next(iter(tested.ports), 8000)
            raise UsageError(f"Say on which port {tested.name} serves HTTP, as in --port {example}.")
        # The address that its user knows, and has in a scope or a list of allowed hosts.
        published = (model.Port(target=each.published).number for each in tested.written.ports if each.number)
        return next(filter(None, published), tested.ports[0]), tested.ports[0]
    behind = [each.number for each in tested.written.ports if each.published == str(given) and each.number]
    return given, behind[0] if behind and given not in tested.ports else given
