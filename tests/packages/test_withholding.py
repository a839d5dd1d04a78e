"""The control of a `cli:` target lacks every command of the target's package, and no other."""

from prelude import targets
from prelude.job.inputs import Inputs
from prelude.job.spec import SandboxSpec
from prelude.project.records import Options
from prelude.role import Role
from prelude.sandbox import Capture


async def exit_codes(installer, program, lines):
    """Of each line, in a rerun's sandbox and in the control's."""
    options = Options(max_time=60)
    target = targets.choose(f"cli:{program}", options)
    await target.start(installer.job, Inputs(installer.job, options))
    await target.check()
    found = {}
    for role, reach in ((Role.RERUN, "scope"), (Role.CONTROL, "nothing")):
        async with installer.job.sandbox(target.equip(SandboxSpec(role, reach))) as (sandbox, _):
            for line in lines:
                ended = await sandbox.run(["bash", "-c", line], Capture(0).add, timeout=120)
                found[line] = (*found.get(line, ()), ended.exit_code)
    return found


async def test_a_pip_packages_other_commands_and_its_module_are_withheld(new_installer, source):
    source.wheel("helper", "1.0")
    source.wheel("cutter", "1.0", needs=["helper"], commands=["joiner"])
    installer = await new_installer()
    await installer.add("pypi:cutter")
    withheld = ["cutter", "joiner", "/opt/packages/bin/joiner", "python3 -m cutter"]
    assert await exit_codes(installer, "cutter", [*withheld, "helper"]) == {
        **dict.fromkeys(withheld, (0, 127)),
        "helper": (0, 0),
    }


async def test_an_apt_packages_other_commands_are_withheld_unless_every_script_needs_them(new_installer):
    installer = await new_installer()
    assert await exit_codes(installer, "ps", ["uptime", "jq -n 1"]) == {"uptime": (0, 127), "jq -n 1": (0, 0)}
    assert await exit_codes(installer, "sort", ["sort /dev/null", "cat /dev/null"]) == {
        "sort /dev/null": (0, 127),
        "cat /dev/null": (0, 0),
    }
