"""What the host makes of the invocations, outlines and actions that it saw."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prelude.device import Action, Control, Crash, Launch, Output, Program
from prelude.project.coverage import Declared
from prelude.usage import shell_lines
from prelude.usage.app_use import AppUse, Visit
from prelude.usage.command_use import CommandUse

HELP = "Usage: tool [--sum] FILE\n\n  --sum  Add them up\n"
GO = "fatal error: bcryptprimitives.dll not found\n\nruntime stack:\nruntime.throw({0x5f1})\n"
FAULT = Crash(kind="crash", cause="access violation")
ARGUMENTS = ("--help", "", "probe.txt", "1 1")


def console(*launches):
    """Each is its arguments, its exit code, what it printed on stdout and stderr, and its crashes."""
    use, visit = AppUse(Program("tool.exe", has_screens=False, advice="Try Windows.")), Visit()
    for args, code, stdout, stderr, *crashes in launches:
        output = Output(exit_code=code, stdout=stdout, stderr=stderr, timed_out=code is None)
        use.launched(Launch(args=args.split(), wait=True), output, 0, visit)
        use.looked_for_crashes(crashes, 1)
    return use, visit


def states(units):
    return {each.name: each.state for each in units if not each.incidental}


def declared(*names, **more):
    return [Declared(unit="options" if " -" in name else "commands", name=name, **more) for name in names]


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ((2, "", GO), "it exits with 2, saying: fatal error: bcryptprimitives.dll not found."),
        ((0xC0000005, "", "", FAULT), "it crashes: access violation."),
        ((1, "No licence was found at 10:01", ""), "it exits with 1, saying: No licence"),
        ((None, "", ""), "it does not end"),
    ],
)
def test_a_program_that_fails_alike_whatever_it_is_given_could_not_start(ending, cause):
    launches = [(args, *ending) for args in ARGUMENTS]
    use, visit = console(*launches)
    assert use.shortfall().startswith(f"tool.exe could not start here: whatever it is given, {cause}")
    assert str(use.objection(visit)) == use.shortfall()
    (unit,) = use.units(declared("tool.exe", state="exercised"))
    assert (unit.state, unit.obstacle, cause in unit.why) == ("turned_away", "start", True)

    use, visit = console(*launches, ("good.txt", 0, "3", ""))
    assert (use.shortfall(), use.objection(visit), use.needs_control(visit)) == (None, None, False)


def test_an_input_is_blamed_only_if_more_than_the_help_works_without_it():
    crashing = [("--help", 0, HELP, ""), ("a.txt", 0xC0000005, "", "", FAULT)]
    use, visit = console(*crashing)
    assert use.needs_control(visit)
    use, visit = console(*crashing, ("", 0xC0000005, "", "", FAULT))
    assert "could not start here: in all but its help, it crashes" in str(use.objection(visit))
    use, visit = console(*crashing, ("", 2, "", "A file is needed."))
    assert use.objection(visit) is None


def test_commands_and_options_are_what_the_host_saw_accepted_whatever_the_pilot_claims():
    known = declared("tool.exe add", "tool.exe add --sum", "tool.exe add --max", "tool.exe list")
    known += declared("tool.exe show", state="exercised")
    known += declared("tool.exe kill", state="out_of_scope", why="It is dangerous.")
    use, visit = console(
        ("--help", 0, HELP, ""),
        ("", 0, HELP, ""),
        ("add --sum=1 -q a.txt", 0, "3", ""),
        ("add --max --nonsense", 1, "", "No such option"),
        ("list", 0xC0000005, "", "", FAULT),
    )
    assert states(use.units(known)) == {
        "tool.exe add": "exercised",
        "tool.exe add --sum": "exercised",
        "tool.exe add -q": "exercised",
        "tool.exe add --max": "not_reached",
        "tool.exe list": "not_reached",
        "tool.exe show": "not_reached",
        "tool.exe kill": "out_of_scope",
    }
    use.gave_defect(visit)
    assert states(use.units(known))["tool.exe list"] == "exercised"


@pytest.mark.parametrize("text", [HELP, "tool 1.0\n\n  /S  Add them up\n"])
def test_a_program_that_only_prints_its_help_has_exercised_nothing(text):
    use, _ = console(*((args, 0, text, "") for args in ARGUMENTS))
    assert states(use.units([])) == {"tool.exe": "not_reached"}
    use, _ = console(*((args, 0, "Hello", "") for args in ARGUMENTS))
    assert states(use.units([])) == {"tool.exe": "exercised"}


def test_an_app_that_was_never_launched_is_no_pass():
    use, visit = console()
    use.refused("A DLL is missing.", visit)
    assert use.shortfall() == "The app was never started on the device. A DLL is missing."
    assert states(use.units([])) == {"tool.exe": "not_reached"}
    assert "A DLL is missing" in visit.doubt(used_device=True)


@pytest.mark.parametrize(
    ("calls", "used_device", "is_doubted"),
    [
        (set(), False, False),
        ({"describe", "get"}, True, False),
        (set(), True, True),
        ({"crashes"}, True, True),
    ],
)
def test_a_script_that_never_started_the_app_counts_only_if_it_reads_the_file(calls, used_device, is_doubted):
    assert bool(Visit(calls=calls).doubt(used_device)) == is_doubted


def test_a_mended_crash_may_be_a_clean_error_and_not_another_death():
    assert console(("a.txt", 1, "", "fatal error: can't open file a.txt"))[1].doubt(used_device=True) is None
    assert "did not get past its start" in console(("a.txt", 2, "", GO))[1].doubt(used_device=True)


class App:
    """An app with screens, just launched."""

    def __init__(self):
        self.use, self.visit = AppUse(Program("notes")), Visit()
        self.use.launched(Launch(), Output(), 0, self.visit)

    def show(self, title, *names, password=False):
        flags = ["editable", "password"]
        fields = [Control(ref="field", role="Edit", id="secret", flags=flags)] * password
        buttons = [Control(ref=name, role="Button", text=name, flags=["clickable"]) for name in names]
        self.use.screens.saw([Control(ref="0", role="window", text=title), *fields, *buttons])

    def do(self, do, ref=None):
        self.use.begins_action()
        self.use.screens.did(Action(do=do, ref=ref))


def test_screens_and_controls_follow_from_outlines_and_actions():
    app = App()
    app.show("Notes", "Write", "Pay", "Share")
    app.do("click", "Write")
    app.show("Editor", "Save", "Undo")
    app.show("Notes 2", "Write", "Pay", "Share")
    known = [
        Declared(unit="controls", name="Pay", state="out_of_scope", why="It may spend money."),
        Declared(unit="screens", name="Settings", state="exercised"),
    ]
    assert states(app.use.units(known)) == {
        "Notes": "exercised",
        "Notes: Button Write": "exercised",
        "Notes: Button Pay": "out_of_scope",
        "Notes: Button Share": "not_reached",
        "Editor": "not_reached",
        "Editor: Button Save": "not_reached",
        "Editor: Button Undo": "not_reached",
        "Settings": "not_reached",
    }


def test_a_sign_in_screen_and_what_lies_before_it_are_incidental_until_it_is_passed():
    app = App()
    app.show("Welcome", "Sign in", "Forgot password", password=True)
    app.do("click", "Forgot password")
    app.show("Reset your password", "Send", "Back")
    app.do("click", "Back")
    app.show("Welcome", "Sign in", "Forgot password", password=True)
    app.do("click", "Sign in")
    app.show("Wrong password", "OK")
    app.do("click", "OK")
    (behind,) = [each for each in app.use.units([]) if not each.incidental]
    assert (behind.state, behind.obstacle) == ("turned_away", "login")

    app.show("Welcome", "Sign in", "Forgot password", password=True)
    app.do("click", "Sign in")
    app.show("Orders", "New", "Find")
    app.do("click", "New")
    found = states(app.use.units([]))
    assert found["Orders"] == "exercised" and "turned_away" not in found.values()


def test_a_window_that_lists_nothing_is_not_exercised_by_closing_it():
    app = App()
    app.show("Drawn")
    app.do("close", "0")
    assert states(app.use.units([])) == {"Drawn": "not_reached"}
    app.do("click")
    assert states(app.use.units([])) == {"Drawn": "exercised"}


def test_a_crash_before_any_action_is_no_defect_and_one_after_it_needs_a_steady_start():
    app = App()
    app.use.looked_for_crashes([FAULT], 1)
    assert str(app.use.objection(app.visit)) == app.use.shortfall()
    assert app.use.shortfall() == "notes could not start here: with no input, it crashes: access violation."

    for when_left_alone, is_blamed in (([FAULT], False), ([], True)):
        app = App()
        app.do("click")
        app.use.looked_for_crashes([FAULT], 1)
        assert app.use.needs_control(app.visit)
        app.use.launched(Launch(), Output(), 10, None)
        app.use.looked_for_crashes(when_left_alone, 15)
        assert (app.use.objection(app.visit) is None) == is_blamed


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("cd x && LANG=C timeout 5 /bin/tool -a 'b c' 2>&1", [(["-a", "b c"], True)]),
        ("tool -a | head; $PRELUDE_TARGET -b", [(["-a"], False), (["-b"], True)]),
        ("for x in 1 2; do tool -n $x; done", [(["-n", "$x"], False)]),
        ("tool -a || true", [(["-a"], False)]),
        ("cat >run.sh <<'END'\ntool -a\nEND\n# tool's -b\nwhich tool; echo tool", []),
        ("tool 'open", []),
    ],
)
def test_a_shell_command_is_read_for_its_calls_of_the_program(line, found):
    assert list(shell_lines.calls(line, ["tool"])) == found


@given(
    st.lists(st.sampled_from([*" -a'\"\\\n;&|<>()#$`=", "tool ", "<<E"])).map("".join),
    st.integers(0, 255),
    st.text(),
)
def test_any_shell_command_gives_units(line, code, printed):
    use = CommandUse(["tool"])
    use.ran(line, code, printed, printed)
    assert use.units([])


@pytest.mark.parametrize(
    ("shell", "state"),
    [
        (("tool --sum a.txt", 0, "3", "a warning"), "exercised"),
        (("tool --sum a.txt; echo $?", 0, "3\n0", ""), "exercised"),
        (("tool --sum a.txt; echo $?", 0, "1", "No such file"), "not_reached"),
        (("tool a.txt 2>&1 | tail", 0, "Traceback (most recent call last):", ""), "not_reached"),
        (("tool --sum a.txt", 1, "", "No such file"), "not_reached"),
        (("tool a.txt", 0, HELP, ""), "not_reached"),
        (("tool --help", 0, HELP, ""), "not_reached"),
    ],
)
def test_a_command_is_exercised_by_a_shell_command_that_shows_it_at_work(shell, state):
    use = CommandUse(["/usr/bin/tool"])
    use.ran(*shell)
    assert states(use.units([]))["tool"] == state
