import json
from contextlib import ExitStack

import pytest

from tests.servers import Server


@pytest.fixture
def site():
    """Starts servers that send text as it is. In this folder, `serve` sends it as JSON."""
    with ExitStack() as stack:

        def start(answer):
            server = Server(answer)
            stack.callback(server.stop)
            return server

        yield start


@pytest.fixture
def sweep_with():
    """Runs web tools in a pilot's workbench, and records what they print as the sweep does."""

    def run(pilot, tool, seconds=900):
        done = pilot.shell(
            f"/skills/web/scripts/{tool}/run --max-time {seconds} >found 2>said; code=$?;"
            " split -l 1 found found-; cat said; exit $code",
            timeout_s=seconds + 60,
        )
        assert done["exit_code"] == 0, done
        for message in map(json.loads, done["stdout"].splitlines()):
            # What pages asked of an API is for the sweep's next tool.
            if "requests" not in message:
                pilot.call("test_progress", **message)
        # One at a time, since a command's output is bounded.
        for name in pilot.shell("ls found-*")["stdout"].split():
            pilot.call("finding_record", **json.loads(pilot.shell(f"cat {name}; rm {name}")["stdout"]))

    return run
