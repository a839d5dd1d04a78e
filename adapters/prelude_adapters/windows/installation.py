"""Puts the app on a machine, runs its installer if it is one, and shows that the program can be loaded."""

import asyncio
import ntpath
import re
from collections.abc import Mapping
from typing import Self

from prelude.device import App, Host
from prelude.errors import UsageError
from prelude.text import one_line
from prelude_adapters.windows import faults, program
from prelude_adapters.windows.backends import Machine
from prelude_adapters.windows.guest import Guest, Mode, Refused, Slot
from prelude_adapters.windows.program import Header

FOLDER = "C:\\Prelude\\app"
INSTALL_SECONDS = 600
LOAD_SECONDS = 120
MAX_PROGRAM_BYTES = 256 * 1024 * 1024
# The last two mean "after a restart".
INSTALLED = (0, 1641, 3010)
INCLUDE_THEM = "Add the DLLs and data that belong beside it with --include."


class Installation:
    header: Header
    path: str
    """Of the program under test. Both are known once it is installed."""

    @classmethod
    async def plan(cls, host: Host, app: App, machine: Machine) -> Self:
        for name in (app.name, *app.included):
            program.check_name(name)
        is_package = app.content.startswith(program.COMPOUND_FILE)
        header = None if is_package else await program.inspect(host, app.name, app.content)
        if header:
            program.check_runs(app.name, header, machine.backend)
        if (is_package or app.install_args is not None) and not app.launch:
            raise UsageError(
                f"{one_line(app.name)} is an installer. Name the program that it installs, as in "
                "--launch '%ProgramFiles%\\Vendor\\app.exe'."
            )
        return cls(host, app, header, machine.backend)

    def __init__(self, host: Host, app: App, header: Header | None, backend: str) -> None:
        self._host, self._app, self._given, self._backend = host, app, header, backend
        self.is_installer = bool(app.launch)
        self._checked = False

    @property
    def identity(self) -> str:
        """An installer is known by the program that it installs, or else by where it puts that."""
        if not self._app.launch:
            return program.identity(self._given, self._app.name)
        place = re.split(r"[\\/]", self._app.launch.strip().strip('"'))[-2:]
        return program.identity(self.header if self._checked else None, "/".join(place))

    @property
    def mode(self) -> Mode:
        # .NET reports its own exceptions, with their stacks, unless a debugger takes them first.
        return Mode.PLAIN if self.header.dotnet else Mode.WATCHED

    async def apply(self, guest: Guest, environment: Mapping[str, str]) -> None:
        app, suffix = self._app, ".exe" if self._given else ".msi"
        name = app.name if app.name.lower().endswith(suffix) else app.name + suffix
        for path, content in {
            **{path: file.content for path, file in app.included.items()},
            name: app.content,
        }.items():
            try:
                await guest.write(resolve(path, {}), content)
            except Refused as cause:
                raise UsageError(f"Cannot copy {one_line(path)} to the machine: {cause}.") from cause
        self.path = resolve(name, {})
        if app.launch:
            await self._run_installer(guest, environment)
            self.path = resolve(app.launch.strip().strip('"'), environment)
        if not self._checked:
            self.header = self._given if self._given and not app.launch else await self._read_installed(guest)
            await self._check_loads(guest, environment)
            self._checked = True

    def advice(self) -> str:
        """For a program that does not start."""
        if self._backend != "wine":
            return INCLUDE_THEM
        return f"{INCLUDE_THEM} If it starts on Windows, the gap is Wine's. {program.REAL_WINDOWS}"

    async def explain(self, guest: Guest, cause: str) -> str:
        """Why the program did not start, with the DLLs that it asks for in vain."""
        own = ntpath.dirname(self.path)
        system = "C:\\Windows\\" + ("SysWOW64" if self.header.machine == "x86" else "System32")
        missing = [
            name
            for name in self.header.imports
            # Windows answers for these itself.
            if not re.match("(?i)(api|ext)-ms-", name)
            and not (await _exists(guest, f"{own}\\{name}") or await _exists(guest, f"{system}\\{name}"))
        ]
        fix = INCLUDE_THEM if missing else self.advice()
        named = f" ({one_line(', '.join(missing))})" if missing else ""
        return f"{one_line(ntpath.basename(self.path))} did not start: {cause}{named}. {fix}"

    async def _run_installer(self, guest: Guest, environment: Mapping[str, str]) -> None:
        name = one_line(self._app.name)
        command = f'"{self.path}"' if self._given else f'msiexec.exe /i "{self.path}" /qn /norestart'
        # The user wrote these for this command line, and no shell sees them.
        command = f"{command} {self._app.install_args or ''}".strip()
        try:
            await guest.start(Slot.OTHER, Mode.PLAIN, command, FOLDER, environment, seconds=INSTALL_SECONDS)
        except Refused as cause:
            raise UsageError(f"The installer {name} did not start: {cause}.") from cause
        self._host.note(f"Installing {name}, for up to {INSTALL_SECONDS // 60} minutes.")
        status = await guest.finish(Slot.OTHER, INSTALL_SECONDS, 1000)
        if status.timed_out or status.exit_code not in INSTALLED:
            what = "did not end" if status.timed_out else f"ended with exit code {status.exit_code}"
            raise UsageError(
                f"The installer {name} {what}. Give what it needs to install without asking in "
                "--install-args, such as /S (NSIS), /VERYSILENT (Inno Setup) or PROPERTY=value (msi)."
            )
        # A setup program may hand over to another. One that stays longer is most likely the app itself.
        for _ in range(60):
            if not (await guest.status(Slot.OTHER)).processes:
                break
            await asyncio.sleep(0.5)
        await guest.stop(Slot.OTHER)

    async def _read_installed(self, guest: Guest) -> Header:
        try:
            content = await guest.read(self.path, MAX_PROGRAM_BYTES)
        except Refused as cause:
            raise UsageError(
                f"After installing, {one_line(self.path)} cannot be read: {cause}. Check --launch. "
                "A 32-bit installer uses %ProgramFiles(x86)%, and one for a single user %LocalAppData%."
            ) from cause
        header = await program.inspect(self._host, self.path, content)
        program.check_runs(self.path, header, self._backend)
        return header

    async def _check_loads(self, guest: Guest, environment: Mapping[str, str]) -> None:
        if self.mode is Mode.PLAIN:
            return
        try:
            await guest.start(
                Slot.OTHER, Mode.LOAD_ONLY, f'"{self.path}"', FOLDER, environment, seconds=LOAD_SECONDS
            )
        except Refused as refusal:
            raise UsageError(await self.explain(guest, str(refusal))) from refusal
        if cause := faults.why_not_started(await guest.finish(Slot.OTHER, LOAD_SECONDS, 0), watched=True):
            raise UsageError(await self.explain(guest, cause))


def resolve(path: str, environment: Mapping[str, str]) -> str:
    """A whole path, with its %VARIABLES% filled in. A relative one starts in the app's folder."""
    filled = re.sub("%([^%]+)%", lambda found: environment.get(found[1].upper(), found[0]), path)
    return ntpath.join(FOLDER, filled.replace("/", "\\"))


async def _exists(guest: Guest, path: str) -> bool:
    try:
        await guest.read(path, 0)
    except Refused as cause:
        return cause.code not in (2, 3, 123)
    return True
