"""Who can use the proxy of a device that has no channel, and which placeholder works there."""

import asyncio
import base64
import contextlib
import os
import subprocess

import pytest

from prelude.device import DeviceError, Output, requests
from prelude.job.device_host import DeviceHost
from prelude.job.job import Job
from prelude.job.orders import Order
from prelude.job.spec import Needs, Resources
from prelude.project.folder import Project
from prelude.project.scopes import ScopeFile
from prelude.scope import Scope
from tests.scripted.runtime import Runtime

USUAL, VALUE = "prelude-ALICE-placeholder", "alices-own-value"
NOBODY = 65534


@pytest.fixture
def target(serve):
    return serve(lambda request: (200, f"hello {request.headers['X-Key']}"))


@pytest.fixture
async def new_host(settings, tmp_path, target):
    credential = {"name": "ALICE", "host": target.url, "header": "X-Key"}
    scope = Scope.model_validate({"targets": [{"host": target.url}], "credentials": [credential]})
    order = Order(settings=settings, project=Project(tmp_path), scope=None)
    async with contextlib.AsyncExitStack() as stack:

        async def new_host():
            job = Job(
                order,
                Resources(Runtime().open),
                ScopeFile(scope=scope),
                Needs(secrets={"PRELUDE_SECRET_ALICE": VALUE}),
            )
            return stack.enter_context(contextlib.closing(DeviceHost(await stack.enter_async_context(job))))

        yield new_host


async def fetch(proxy, url, key, **who):
    argv = ["curl", "-qsS", "--unix-socket", proxy, "--request-target", f"{url}/", "-H", f"X-Key: {key}", url]
    return await asyncio.to_thread(subprocess.run, argv, capture_output=True, text=True, **who)


class App:
    """Sends what is typed to the target as its key, and shows the answer."""

    def __init__(self, proxy, url):
        self.proxy, self.url, self.typed, self.files = proxy, url, None, {}

    async def act(self, action):
        self.typed = action.text
        return Output(stdout=(await fetch(self.proxy, self.url, action.text)).stdout)

    async def put(self, path, content):
        self.files[path] = content

    async def get(self, path, limit):
        return self.files[path]

    async def shell(self, command, timeout):
        raise DeviceError(f"Cannot run {command}")


async def test_a_script_keeps_its_placeholder_and_one_that_is_guessed_gets_no_value(new_host, target):
    host, other = await new_host(), await new_host()
    app, others = App(await host.proxy_socket(), target.url), App(await other.proxy_socket(), target.url)
    typing = requests.Act(op="act", do="type", text=USUAL)

    shown = await host.perform(app, typing)
    await other.perform(others, typing)
    for guess in (USUAL, others.typed):
        await fetch(app.proxy, target.url, guess)

    assert [request.headers["X-Key"] for request in target.seen] == [VALUE, VALUE, USUAL, others.typed]
    assert shown["stdout"] == f"hello {USUAL}"


async def test_a_file_and_an_error_are_exchanged_both_ways(new_host, target):
    host = await new_host()
    app, content = App(await host.proxy_socket(), target.url), base64.b64encode(f"\0{USUAL}\0".encode())

    await host.perform(app, requests.Put(op="put", path="login", content=content))

    assert len(app.files["login"]) == len(USUAL) + 2 and USUAL.encode() not in app.files["login"]
    assert await host.perform(app, requests.Get(op="get", path="login")) == content.decode()
    with pytest.raises(DeviceError, match=USUAL):
        await host.perform(app, requests.Shell(op="shell", command=USUAL))


@pytest.mark.skipif(os.getuid() != 0, reason="only root can act as another user")
async def test_another_user_cannot_use_a_devices_proxy(new_host, target):
    host = await new_host()
    proxy = await host.proxy_socket()

    assert (await fetch(proxy, target.url, USUAL, user=NOBODY, group=NOBODY)).returncode == 7
    assert target.connections == 0

    proxy.parent.chmod(0o755)
    proxy.chmod(0o777)
    assert (await fetch(proxy, target.url, "control", user=NOBODY, group=NOBODY)).stdout == "hello control"
    host.close()
    assert not proxy.parent.exists()
