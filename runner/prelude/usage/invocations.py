"""What a program's invocations show: whether it starts, and which commands and options it took. No I/O."""

import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from prelude.project.coverage import MAX_UNITS, Declared, Unit
from prelude.text import one_line

PROBE_FILE, PROBE_CONTENT = "probe.txt", b"1\n2\n"
PROBES = (("--help",), (), (PROBE_FILE,), ("1", "1"))
"""The host's own invocations. The last two are for a program that has no help and trusts its arguments."""
SAMPLE = "A sample input, added with --include, may help."
MAX_WORDS, MAX_WORD, READ_CHARS = 50, 100, 4000

_ASKS_FOR_HELP = {"--help", "-help", "-?", "/?", "/help", "--version", "-version"}
# These may also mean something else, such as human-readable sizes.
_MAY_ASK_FOR_HELP = {"-h", "/h", "help"}
_USAGE = re.compile(r"(?im)^[ \t]*(usage(:\s*[^\d\s]| of |[ \t\r]*$)|用法[:：])")
_LISTS_OPTION = re.compile(r"(?m)^[ \t]*(--?|/)[A-Za-z]")
_OPTION = re.compile(r"--?[A-Za-z][\w.-]*")
_DIED = re.compile(
    r"(?m)^(Traceback \(most recent|goroutine \d+ |runtime stack:|Exception in thread )"
    r"|panicked at |^[ \t]+(at|from) .{1,300}:\d+|error while loading shared libraries|No module named "
    r"|python[\d.]*: can't open file |Can't locate \S+ in @INC|Could not find or load main class"
)
_CANNOT_BE_RUN = (126, 127)
# Windows' own failures. Above them lie a program's -1, -2 and so on.
_SYSTEM_FAILURES = range(0x80000000, 0xF0000000)


@dataclass(frozen=True)
class Invocation:
    """As little of one as a decision needs, so that thousands can be kept and equal ones fall together."""

    args: tuple[str, ...]
    code: int | None
    """None if it did not end."""
    said: str = ""
    """The lines of its output that say what went wrong."""
    shows_help: bool = False
    shows_trace: bool = False
    crash: str | None = None
    """What the system saw, as in `crashes: access violation`."""
    hung: bool = False
    gave_defect: bool = False

    @property
    def died(self) -> bool:
        is_fatal = self.code is not None and (self.code in _CANNOT_BE_RUN or self.code in _SYSTEM_FAILURES)
        return bool(self.crash) or is_fatal or (self.shows_trace and bool(self.code))

    @property
    def asks_for_help(self) -> bool:
        """Or for the version, which shows as little."""
        words = _ASKS_FOR_HELP | _MAY_ASK_FOR_HELP if self.shows_help else _ASKS_FOR_HELP
        return not words.isdisjoint(self.args) or self.args == ("version",)

    @property
    def shows_life(self) -> bool:
        """It came as far as its own work or its own help."""
        return not self.died and (self.code == 0 or self.shows_help or (self.code is None and not self.hung))

    @property
    def ending(self) -> str:
        """As a clause."""
        if self.crash:
            return f"it {self.crash}"
        what = "it does not end" if self.code is None else f"it exits with {self.code}"
        return f"{what}, saying: {self.said}" if self.said else f"{what}, and prints nothing"


@dataclass(frozen=True)
class NoStart:
    """Why a program cannot be tested here."""

    program: str
    cause: str
    """A clause."""
    advice: str

    def __str__(self) -> str:
        return (
            f"{one_line(self.program)} could not start here: {self.cause.rstrip('.')}. {self.advice}".strip()
        )

    def units(self, known: Sequence[Unit], whole: Unit) -> list[Unit]:
        """Whatever seemed to become of them, the program took none."""
        stopped = {"state": "turned_away", "obstacle": "start", "why": _sentence(self.cause)}
        wanted = [each for each in known if each.state != "out_of_scope" and not each.incidental]
        return [each.model_copy(update=stopped) for each in wanted or [whole]]


class Reader:
    """Reads the invocations of one program. It remembers its help, to know that when it comes unasked."""

    def __init__(self) -> None:
        self._helps: set[int] = set()

    def read(
        self, args: Sequence[str], code: int | None, stdout: str, stderr: str, *, timed_out: bool = False
    ) -> Invocation:
        text = f"{stdout[:READ_CHARS]}\n{stderr[:READ_CHARS]}".strip()
        asked = not (_ASKS_FOR_HELP | _MAY_ASK_FOR_HELP).isdisjoint(args)
        if asked and _LISTS_OPTION.search(text):
            self._helps.add(hash(text))
        return Invocation(
            tuple(each[:MAX_WORD] for each in args[:MAX_WORDS]),
            None if timed_out else code,
            _complaint(stderr.strip() or stdout.strip()) if code or timed_out else "",
            shows_help=hash(text) in self._helps or bool(_USAGE.search(text)),
            shows_trace=holds_trace(stderr),
            # One that prints and goes on may be a server.
            hung=timed_out and not text,
        )


def holds_trace(text: str) -> bool:
    """Or a runtime's word that it could not load the program."""
    return bool(_DIED.search(text[:READ_CHARS]) or _DIED.search(text[-READ_CHARS:]))


def failure_to_start(seen: Collection[Invocation]) -> Invocation | None:
    """How it fails, if nothing shows that it gets as far as reading what it is given."""
    if any(each.shows_life for each in seen):
        return None
    ended = [each for each in seen if not each.hung]
    endings = {re.sub(r"0x[0-9a-f]+|\d+", "", each.ending, flags=re.I) for each in ended}
    # Its answer depends on what it is given. Where a crash lands may differ by chance.
    if len(endings) > 1 and not all(each.crash or each.code in _SYSTEM_FAILURES for each in ended):
        return None
    return next(iter(ended or seen), None)


def units(program: str, seen: Iterable[Invocation], declared: Sequence[Declared]) -> list[Unit]:
    """A pilot says which commands and options there are. What became of each follows from `seen` alone."""
    known = {_place(program, each): unseen(each) for each in declared if each.unit in ("commands", "options")}
    paths = {path for path, _ in known}
    starts = {path[:depth] for path in paths for depth in range(1, len(path) + 1)}
    explained: set[str] = set()
    for each in seen:
        if each.asks_for_help and not each.gave_defect:
            if each.shows_life:
                name = f"{program} --help"
                known[(), "--help"] = Unit(unit="options", name=name, state="exercised", incidental=True)
            continue
        path = path if (path := _path(each.args, starts)) in paths else ()
        taken = each.gave_defect or (each.code == 0 and not (each.shows_help or each.died))
        known.setdefault((path, ""), Unit(unit="commands", name=" ".join([program, *path])))
        places = [(path, "")]
        for option in (re.split("[=:]", word)[0] for word in each.args):
            if taken and _OPTION.fullmatch(option) and ((), option) not in known and len(known) < MAX_UNITS:
                known.setdefault(
                    (path, option), Unit(unit="options", name=" ".join([program, *path, option]))
                )
            places += [at for at in ((path, option), ((), option)) if at in known][:1]
        for unit in map(known.__getitem__, places):
            if taken:
                unit.state, unit.why = "exercised", None
            elif unit.state == "not_reached" and unit.name not in explained:
                # A guess that it refuses says nothing against it, so the unit is not turned away.
                explained.add(unit.name)
                ending = "it only prints its usage" if each.shows_help and not each.code else each.ending
                given = one_line(shlex.join(each.args), 80) or "no arguments"
                unit.why = f"No invocation was accepted. With {given}, {ending.rstrip('.')}. {SAMPLE}"
    if starts and (root := known.get(((), ""))) and root.state != "exercised":
        # A program that has subcommands does nothing by itself.
        del known[(), ""]
    return list(known.values())


def unseen(declared: Declared) -> Unit:
    """A pilot may say that a unit is there, or that it left it alone, and not that it exercised it."""
    is_left = declared.state == "out_of_scope" and declared.why
    claimed = "The pilot says that it tried this, and Prelude did not see it do so."
    return Unit(
        unit=declared.unit,
        name=declared.name,
        state="out_of_scope" if is_left else "not_reached",
        why=claimed if declared.state in ("exercised", "turned_away") else declared.why,
        incidental=declared.incidental,
    )


def _place(program: str, declared: Declared) -> tuple[tuple[str, ...], str]:
    """The subcommands and the option in a name such as `git remote add --tags`."""
    words = declared.name.removeprefix(program).split()
    option = words.pop() if declared.unit == "options" and words else ""
    return tuple(words), option


def _path(args: Sequence[str], starts: Collection[tuple[str, ...]]) -> tuple[str, ...]:
    """The longest known subcommand among the arguments. An option's value may stand between its words."""
    path: tuple[str, ...] = ()
    for word in args:
        if (*path, word) in starts:
            path = (*path, word)
    return path


def _complaint(text: str) -> str:
    """Most programs say it first, and Python says it last."""
    if not text:
        return ""
    first, last = text[:READ_CHARS].splitlines()[0], text[-READ_CHARS:].splitlines()[-1]
    if "Traceback (most recent" in text:
        return one_line(last)
    return one_line(first if first == last or holds_trace(text) else f"{first} … {last}", 300)


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:].rstrip('.')}."
