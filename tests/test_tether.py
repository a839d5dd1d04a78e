import subprocess
import sys

from prelude.tether import Tether
from tests.command import is_running, wait_until

OWNER = """
import sys, time
from prelude.tether import Tether
stubborn = "trap '' TERM; sleep 600 & echo $!; wait"
program = Tether(["sh", "-c", stubborn], afterwards=["touch", "after"], output=1)
alone = Tether(afterwards=["cp", "/dev/stdin", "told"])
alone.tell("a line")
Tether(afterwards=["touch", "dismissed"]).dismiss()
print(0, flush=True)
time.sleep(600)
"""


def test_what_is_tethered_is_cleared_up_when_its_owner_is_killed(tmp_path):
    with subprocess.Popen([sys.executable, "-c", OWNER], cwd=tmp_path, stdout=subprocess.PIPE) as owner:
        child = max(int(owner.stdout.readline()) for _ in range(2))
        assert is_running(child) and not list(tmp_path.iterdir())
        owner.kill()
    told = tmp_path / "told"
    wait_until(lambda: not is_running(child) and (tmp_path / "after").exists())
    wait_until(lambda: told.exists() and told.read_text() == "a line\n")
    assert not (tmp_path / "dismissed").exists()


async def test_a_program_that_ends_by_itself_or_cannot_start_gives_its_code():
    async with Tether(["sh", "-c", "exit 5"]) as ended, Tether(["/absent"]) as absent:
        wait_until(lambda: (ended.exit_code, absent.exit_code) == (5, 127))
