"""Turns what pip or apt printed into an error that names its cause, and is safe to show. No I/O."""

import re

from prelude.errors import UsageError
from prelude.images.sources import without_passwords
from prelude.text import one_line

LINES, VERSIONS = 12, 8

# Progress, and advice that is for someone who can type pip's commands.
_NOISE = re.compile(
    r"(?:Looking in|Downloading|Saved|copying |creating |File was already|Processing|INFO:|note:|hint:"
    r"|To fix this|[12]\. |See above|\[end of output|[×│╰]|Failed to build)"
    r"|.*: (?:started|finished with)"
)
_UNSATISFIED = re.compile(
    r"satisfies the requirement ([\w.-]+)(.*?)(?: \(from ([\w.-]+).*\))? \(from versions: (.*)\)"
)
_WORKING_ON = re.compile(
    r"(?m)^(?:Collecting |Processing (?:\S*/)?| *ERROR: Failed building wheel for )([\w.-]+)"
)
_BUILD_FAILED = re.compile(r"subprocess-exited-with-error|metadata-generation-failed|Failed building wheel")
_LACKS = {
    r"Python\.h: No such file": "Python's headers. Add --with apt:python3-dev",
    r"(?:g\+\+|c\+\+)' failed: No such file|cannot execute .cc1plus": (
        "a C++ compiler. Add --with apt:g++ --with apt:python3-dev"
    ),
    r"(?:gcc|cc)' failed: No such file|No such file or directory: '[\w-]*g?cc'|Unknown compiler": (
        "a C compiler. Add --with apt:gcc --with apt:python3-dev"
    ),
    r"find Rust compiler|Cargo, the Rust package manager": "Rust. Name a version that has a wheel",
    r"pg_config executable not found": "PostgreSQL's headers. Add --with apt:libpq-dev",
    r"fatal error: ([\w/.+-]+): No such file": r"the header \1. Add its package with --with apt:NAME",
}
_SAID = {
    r"ResolutionImpossible|conflicting dependencies": "These versions conflict. Name others, or name fewer.",
    r"(\S+\.whl) is not a supported wheel": r"\1 is for another system or Python than the sandbox's.",
    r"Package '([\w.-]+)' requires a different Python: (\S+) not in '(.*)'": (
        r"\1 needs Python \3, and the sandbox has \2."
    ),
    r"Wheel '([\w.-]+)' located at .* is invalid": r"The wheel of \1 is damaged.",
    r"(?:does not have a Release file|is not signed)": "A source is not signed. Check images.aptMirror.",
    r"Unable to locate package (\S+)": r"The sources have no package \1. Check its name.",
    r"Version '(\S+)' for '(\S+)' was not found": r"The sources have no version \1 of \2.",
    r"package (\S+) as it has no candidate|Package '(\S+)' has no installation candidate": (
        r"\1\2 is only a name that other packages provide or refer to. Name one of those."
    ),
    r"[Uu]nmet dependencies|Packages need to be removed": "What it needs conflicts with other packages.",
}


def failure(what: str, output: str, advice: str) -> UsageError:
    lines = [line for line in _lines(output) if not _NOISE.match(line)]
    return UsageError(
        "\n".join([f"{what}:", *(f"  {one_line(line, 300)}" for line in lines[-LINES:]), advice])
    )


def cause(output: str) -> str | None:
    """A sentence or two, where the output shows what went wrong."""
    text = "\n".join(line[:300] + line[300:][-700:] for line in without_passwords(output).splitlines())
    found = _unsatisfied(text) or _said(text, _SAID) or _failed_build(text)
    return found and one_line(found, 600)


def _unsatisfied(text: str) -> str | None:
    if not (match := _UNSATISFIED.search(text)):
        return None
    name, wanted, parent, listed = match.groups()
    lead = f"{parent} needs {name}{wanted}. " if parent else ""
    if not parent and "pip subprocess to install" in text:
        lead = f"Building {_package_at_fault(text)} needs {name}{wanted}. "
    other_python = " Some need another Python." * ("require a different python version" in text)
    if listed != "none":
        newest = ", ".join(listed.split(", ")[-VERSIONS:])
        return (
            f"{lead}No version of {name} in the index fits {wanted}.{other_python} The newest are {newest}."
        )
    if other_python:
        return f"{lead}Every version of {name} needs another Python than the sandbox's."
    advice = "" if lead else " Check its name."
    return f"{lead}The index has no {name}, or none for the sandbox's system and Python.{advice}"


def _failed_build(text: str) -> str | None:
    if not _BUILD_FAILED.search(text):
        return None
    lead = f"{_package_at_fault(text)} has no wheel for the sandbox, and"
    if lacks := _said(text, _LACKS):
        return f"{lead} building it needs {lacks}."
    errors = re.findall(r"(?m)^ +((?:\w*(?:Error|Exception)|error(?: in .*?)?): (?!subprocess-ex).*)", text)
    return f"{lead} its build failed{f' with {errors[-1].rstrip(chr(46))}' if errors else ''}."


def _package_at_fault(text: str) -> str:
    """The one that pip last named. Where it names a file, that is cut to the package."""
    names = _WORKING_ON.findall(text)
    return re.sub(r"-\d.*", "", names[-1]) if names else "a package"


def _said(text: str, sentences: dict[str, str]) -> str | None:
    matches = ((re.search(pattern, text), sentence) for pattern, sentence in sentences.items())
    return next((match.expand(sentence) for match, sentence in matches if match), None)


def _lines(output: str) -> list[str]:
    return [line for raw in without_passwords(output).splitlines() if (line := raw.strip())]
