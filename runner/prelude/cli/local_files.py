"""Turns a program or a wheel of the user's, named after `cli:` or `--with`, into options of the run.

It is done here, to what a person typed, and never in the daemon. So no target that an MCP client or a stored
defect names can have a file of the host's copied in. Nothing here runs the file.
"""

import glob
import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from prelude import target_forms
from prelude.cli import context
from prelude.errors import UsageError
from prelude.text import one_line

INCLUDED = "/workspace/include"
# Outside the project, a path under one of these means the sandbox's own program, whatever the host has there.
SANDBOX_FOLDERS = ("/bin/", "/sbin/", "/usr/", "/opt/", "/workspace/")
MACH_O = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
MAX_NAMED = 20


def bring_in(target: str, given: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The target as a sandbox knows it, and the options that put its file there."""
    named = list(given.get("packages") or ())
    wheels = [_find(each) for each in named if _is_wheel(each)]
    include = list(given.get("include") or ())
    words = _words(target)
    if words and _is_local(words[at := target_forms.program_at(words)]):
        path = _find(words[at])
        if _is_wheel(path):
            wheels.append(path)
            words[at:] = _command_of(Path(path), words[at + 1 :])
        else:
            _check_program(path, words[at])
            if not (inside := _among(path, include)):
                include = list(dict.fromkeys([*include, path]))
            words[at] = inside or os.path.basename(path)
        target = f"cli:{shlex.join(words)}"
    packages = [each for each in named if not _is_wheel(each)]
    return target, {**given, "include": include, "packages": packages, "wheels": list(dict.fromkeys(wheels))}


def _words(target: str) -> list[str]:
    """None for another kind of target, or for a command that the daemon will refuse."""
    form, _, rest = target_forms.parse(target)
    if form is not target_forms.COMMAND:
        return []
    # The shell has already taken the quotes off a path with a space in it.
    if os.path.isfile(os.path.expanduser(rest)) and _is_local(rest):
        return [rest]
    try:
        return shlex.split(rest)
    except ValueError:
        return []


def _is_wheel(name: str) -> bool:
    return name.lower().endswith(".whl")


def _is_local(word: str) -> bool:
    if _is_wheel(word) or "/" not in word:
        return _is_wheel(word)
    if os.path.isabs(word):
        root = context.project().root
        in_project = len(root.parts) > 1 and Path(word).is_relative_to(root)
        return not word.startswith(SANDBOX_FOLDERS) or (in_project and os.path.isfile(word))
    # A sandbox starts in /workspace, where --include puts its files.
    return os.path.isfile(word) or not os.path.normpath(word).startswith("include/")


def _find(word: str) -> str:
    """Behind `cli:`, a shell expands neither `~` nor `*`."""
    path = os.path.expanduser(word)
    found = [path] if os.path.exists(path) else sorted(glob.glob(path))
    if not found:
        raise UsageError(f"There is no file {one_line(word)}. Build it first, or correct the path.")
    if len(found) > 1:
        raise UsageError(f"{one_line(word)} matches {_listed(found)}. Name one.")
    if not os.path.isfile(found[0]):
        raise UsageError(
            f"{one_line(word)} is not a file. Name a program, or a wheel that was built from it."
        )
    return os.path.abspath(found[0])


def _check_program(path: str, word: str) -> None:
    try:
        with open(path, "rb") as file:
            start = file.readline(512)
    except OSError as error:
        raise UsageError(f"Cannot read {one_line(word)}: {error.strerror}.") from error
    if start.startswith(MACH_O):
        fault = "is built for macOS, and a sandbox runs Linux. Build it for Linux"
    elif start.startswith(b"MZ"):
        fault = "is a Windows program. Name it without cli:"
    elif start.startswith(b"\xef\xbb\xbf#!") or (start.startswith(b"#!") and start.endswith(b"\r\n")):
        fault = "has a BOM or a CR in its #! line, so Linux cannot start it. Save it with LF and no BOM"
    elif not start.startswith((b"#!", b"\x7fELF")):
        fault = "is not a Linux program or a wheel, and has no #! line. To run it with an interpreter, "
        fault += "use --include and a target such as cli:'python3 include/tool.py'"
    elif not os.access(path, os.X_OK):
        fault = "is not executable. Run chmod +x on it"
    else:
        return
    raise UsageError(f"{one_line(word)} {fault}.")


def _among(path: str, include: list[str]) -> str | None:
    """Where an included folder puts it, beside the files that it may need."""
    for folder in map(Path, include):
        if folder in Path(path).parents and Path(path).resolve() == folder.resolve() / os.path.relpath(
            path, folder
        ):
            parts = Path(path).relative_to(folder).parts
            if not any(part.startswith(".") for part in parts):
                return "/".join([INCLUDED, folder.name, *parts])
    return None


def _command_of(path: Path, rest: list[str]) -> list[str]:
    """The one that follows the wheel's path, else its only one, else the one that is named like it."""
    from prelude.packages import Wheel

    wheel = Wheel.read(path)
    commands = wheel.commands()
    if rest and rest[0] in commands:
        return rest
    alike = [each for each in commands if each.lower().replace("_", "-") == wheel.package.name]
    if len(chosen := alike or commands) == 1:
        return [*chosen, *rest]
    if not commands:
        raise UsageError(
            f"{wheel.file} declares no command. Give it one under [project.scripts], "
            "or install it with --with and name a program that uses it."
        )
    raise UsageError(
        f"{wheel.file} has the commands {_listed(commands)}. "
        f"Name one, as in cli:'{one_line(os.path.relpath(path))} {commands[0]}'."
    )


def _listed(names: list[str]) -> str:
    return one_line(", ".join(names[:MAX_NAMED]), 1000) + ", and more" * (len(names) > MAX_NAMED)
