"""Real clients in real sandboxes, and Redis and Squid in sandboxes of their own, with no network but ours."""

import asyncio
import contextlib
import functools
import shutil
import subprocess

import pytest

from prelude import images, shipped
from prelude.role import Role
from prelude.sandbox import File
from prelude.sandbox.output import Capture
from tests.egress.rig import PUBLIC, SECURE, SHOP, TARGETS_CA, response

SQUID = """
http_port 127.0.0.1:3128
hosts_file /workspace/hosts
dns_nameservers 127.0.0.1
pid_filename none
cache_log /dev/null
access_log stdio:/workspace/access.log
pinger_enable off
cache_mem 0
max_filedescriptors 256
auth_param basic program /usr/lib/squid/basic_fake_auth
acl alice proxy_auth alice
acl banned dstdomain banned.example
http_access deny banned
http_access allow alice
"""


@pytest.fixture(scope="module")
def peers_image(image, tmp_path_factory):
    """Prelude's Python image, with Debian's Redis and Squid."""
    folder = tmp_path_factory.mktemp("images")
    shutil.copytree(shipped.IMAGES, folder, dirs_exist_ok=True)
    (folder / "peers").mkdir()
    (folder / "peers/packages.txt").write_text("redis-server\nsquid\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shipped, "IMAGES", folder)
        patch.setitem(images.RECIPES, "peers", ("python", "peers"))
        return image("peers")


@pytest.fixture
async def start(runtime):
    """Starts a sandbox, behind a proxy or with no network."""
    async with contextlib.AsyncExitStack() as stack:

        async def start(image, proxy=None):
            sandbox = await stack.enter_async_context(await runtime.start(image, Role.EXEC))
            await sandbox.set_up({}, *((proxy.egress.network(), proxy.host.handlers) if proxy else ()))
            return sandbox

        yield start


async def shell(sandbox, script):
    output = Capture(10_000)
    ended = await sandbox.run(["bash", "-ec", script], output.add, timeout=200)
    assert ended.exit_code == 0, f"{output.stdout}{output.stderr}"
    return str(output.stdout)


@contextlib.asynccontextmanager
async def running(sandbox, script, port):
    """Yields a way to dial a server, once it listens."""
    serving = asyncio.create_task(shell(sandbox, script))
    while not serving.done():
        with contextlib.suppress(ConnectionError):
            (await sandbox.dial(port)).close()
            break
        await asyncio.sleep(0.1)
    else:
        pytest.fail(await serving)
    yield functools.partial(sandbox.dial, port)
    serving.cancel()


async def test_redis_is_reached_as_a_tcp_target(new_proxy, start, peers_image):
    proxy = new_proxy({"host": "tcp://db.example:6379", "allowed": ["destructive"]})
    server, client = await start(peers_image), await start(peers_image, proxy)
    async with running(server, "redis-server --bind 127.0.0.1 --save ''", 6379) as proxy.network.routes[6379]:
        await shell(client, "redis-cli -h db.example set colour blue; ! redis-cli -h other.example flushall")
        assert await shell(server, "redis-cli get colour") == "blue\n"
    assert proxy.network.looked_up == ["db.example"] and proxy.log[0].outcome == "uninspected"


async def test_requests_go_on_through_squid_once_the_scope_allows_them(new_proxy, start, peers_image):
    def behind_squid(login):
        address = f"http://{login}squid.example:3128"
        others = ("http://shop.example", "banned.example", "http://shop.example:81", "localhost:8000")
        return new_proxy(SECURE, *others, environ={"http_proxy": address, "https_proxy": address})

    # Squid's sandbox has a way out of its own, by raw connections to the two targets and nowhere else.
    outside = new_proxy(*({"host": f"tcp://localhost:{n}", "allowed": ["destructive"]} for n in (80, 443)))
    plain, secure = await outside.target(), await outside.target(port=443, certificate_for="shop.example")
    squid = await start(peers_image, outside)
    await squid.put({"squid.conf": File(SQUID.encode()), "hosts": File(b"127.0.0.1 shop.example\n")})
    proxy, anonymous = behind_squid("alice:pass%40word@"), behind_squid("")
    async with running(squid, "/usr/sbin/squid -N -d1 -f squid.conf", 3128) as dial:
        proxy.network.routes[3128] = anonymous.network.routes[3128] = dial
        assert (await proxy.ask(f"{SHOP}/plain")).body == b"ok"
        assert (await (await proxy.tunnel("shop.example:443", tls="shop.example")).ask("/")).body == b"ok"
        assert set(proxy.network.dialled) == {("squid.example", 3128)}
        for url in ("http://banned.example/", "https://banned.example/", f"{SHOP}:81/"):
            assert (await proxy.ask(url)).code == "upstream-proxy"
        assert b"user and password" in (await anonymous.ask(SHOP)).body
        proxy.network.dialled.clear()
        proxy.network.names["shop.example"] = ["169.254.0.1"]
        assert (await proxy.ask(SHOP)).code == "forbidden-address"
        assert (await proxy.ask("http://other.example/")).code == "out-of-scope"
        await proxy.ask("http://localhost:8000/")
        assert {port for _, port in proxy.network.dialled} == {8000}
    assert "squid" in plain.seen[0].header("via")
    assert [seen.header("proxy-authorization") for seen in plain.seen + secure.seen] == [None, None]


async def test_programs_that_ignore_proxy_variables_reach_the_scope_and_nothing_else(new_proxy, start, image):
    proxy = new_proxy("shop.example", SECURE | {"host": "*.shop.example"}, "localhost:8000")
    for port, name in ((80, None), (8000, None), (443, "a.shop.example")):
        await proxy.target(
            lambda seen: response(f"{seen.header('host')}\n".encode()), port=port, certificate_for=name
        )
    urls = "shop.example https://a.shop.example b.shop.example localhost:8000 https://other.example"
    sandbox = await start(image("tools"), proxy)
    *reached, refused = (await shell(sandbox, f"curl -sS --noproxy '*' {urls}")).splitlines()
    assert reached == ["shop.example", "a.shop.example", "b.shop.example", "localhost:8000"]
    assert refused.startswith("Refused by Prelude")
    assert proxy.network.looked_up == ["shop.example", "a.shop.example", "b.shop.example"]
    assert {address for address, _ in proxy.network.dialled} == {PUBLIC, "127.0.0.1"}


CLIENTS = {
    "curl": "curl -sS https://shop.example/",
    "git": "git ls-remote https://shop.example/repository",
    "python": "python3 -c 'import urllib.request as r; print(r.urlopen(\"https://shop.example/\").read())'",
    "chromium": "chromium --dump-dom https://shop.example/",
}


@pytest.mark.parametrize("client", CLIENTS)
async def test_real_clients_accept_the_interception_certificate(new_proxy, start, image, client):
    proxy = new_proxy(SECURE)
    refs = b"1" * 40 + b"\trefs/heads/reached\n"
    await proxy.target(
        lambda _: response(refs, "Content-Type: text/plain"), port=443, certificate_for="shop.example"
    )
    assert "reached" in await shell(await start(image("tools"), proxy), CLIENTS[client])
    # The control: the same client, given another authority than the one that signs.
    misled = new_proxy(SECURE)
    misled.egress.authority.certificate = proxy.authority
    await shell(await start(image("tools"), misled), f"{CLIENTS[client]} || true")
    assert misled.network.dialled == []


@pytest.fixture
def python_3_13(tmp_path):
    create = ["micromamba", "create", "-qy", "-p", tmp_path / "env", "-c", "conda-forge", "python=3.13"]
    subprocess.run(create, check=True)
    return tmp_path / "env/bin/python"


@pytest.mark.verify
async def test_python_3_13_accepts_the_certificate_under_its_strict_rules(python_3_13, new_proxy, tmp_path):
    proxy = new_proxy(SECURE)
    await proxy.target(port=443, certificate_for="shop.example")
    (bundle := tmp_path / "ca.pem").write_text(proxy.authority)
    script = """
import ssl, urllib.request
context = ssl.create_default_context()
assert context.verify_flags & ssl.VERIFY_X509_STRICT
assert urllib.request.urlopen("https://shop.example/", context=context).read() == b"ok"
"""
    env = {"https_proxy": f"http://127.0.0.1:{await proxy.listen()}", "SSL_CERT_FILE": str(bundle)}
    assert await (await asyncio.create_subprocess_exec(python_3_13, "-c", script, env=env)).wait() == 0


async def test_a_pinning_client_in_a_sandbox_works_only_through_tcp(new_proxy, start, image):
    printed = []
    for entry in (SECURE, {"host": "tcp://shop.example:443", "allowed": ["destructive"]}):
        proxy = new_proxy(entry)
        await proxy.target(port=443, certificate_for="shop.example")
        sandbox = await start(image("tools"), proxy)
        await sandbox.put({"pinned.pem": File(TARGETS_CA.certificate.encode())})
        printed.append(await shell(sandbox, "curl -s --cacert pinned.pem https://shop.example/ || echo $?"))
        printed.append(await proxy.outcome())
    assert printed == ["60\n", "error", "ok", "uninspected"]
