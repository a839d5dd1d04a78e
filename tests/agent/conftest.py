import asyncio

import pytest

from prelude.agent import Conversation, converse
from prelude.errors import UsageError
from prelude.gateway import Budget, Gateway
from prelude.job.orders import Order
from prelude.project.folder import Project
from tests.jobs import job_for
from tests.messages_server import MODEL

TOOLS = [
    {"name": name, "description": f"The tool {name}.", "input_schema": {"type": "object"}}
    for name in ("echo", "finish")
]


class Agent:
    """The real loop, container and gateway, with two tools: `echo` returns its arguments."""

    def __init__(self, job):
        self.settings, self.start = job.settings, job.agent_sandbox
        self.calls, self.prose = [], []
        self.budget = Budget(max_cost=5, max_tokens=None, ledger=None)

    async def call(self, name, arguments):
        if name not in ("echo", "finish"):
            raise UsageError(f"There is no tool named {name}.")
        self.calls.append((name, arguments))
        return arguments

    @property
    def echoed(self):
        return [arguments for name, arguments in self.calls if name == "echo"]

    async def talk(self, server, *, env=None, **changes):
        settings = self.settings.model_copy(update={"environ": server.env | (env or {})})
        given = {
            "model": MODEL,
            "system": "You test things.",
            "opening": [{"type": "text", "text": "The goal."}],
            "tools": TOOLS,
            "call": self.call,
            "finished": lambda: ("finish", {}) in self.calls,
            "on_text": self.prose.append,
        }
        conversation = Conversation(**given | changes)
        deadline = asyncio.get_running_loop().time() + 600
        self.gateway = Gateway(settings, conversation.model, self.budget, share=1, deadline=deadline)
        return await converse(self.start, self.gateway, conversation)


@pytest.fixture(scope="session")
def agent_image(image):
    return image("agent")


@pytest.fixture
async def agent(settings, tmp_path, agent_image):
    async with job_for(Order(settings=settings, project=Project(tmp_path), scope=None)) as job:
        job.images.use("agent", agent_image)
        yield Agent(job)
