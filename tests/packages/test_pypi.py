import base64
import json

import pytest

from prelude.errors import UsageError

PROBE = """
import json, os, urllib.error, urllib.request

def ask(url, method="GET", **proxies):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler(proxies))
    try:
        return opener.open(urllib.request.Request(url, method=method), timeout=60).status
    except urllib.error.HTTPError as error:
        return error.headers["Prelude-Refusal"]
    except OSError:
        return "unreachable"

print(json.dumps({
    "source": ask("SOURCE/simple/built/"),
    "upload": ask("SOURCE/simple/built/", "POST"),
    "direct": ask("OTHER/"),
    "proxied": ask("OTHER/", http=os.environ["http_proxy"]),
    "uid": os.getuid(),
    "environ": dict(os.environ),
    "workspace": os.listdir("/workspace"),
}))
"""


async def test_a_package_is_in_later_sandboxes_and_the_shipped_tools_keep_their_versions(
    new_installer, source
):
    source.wheel("click", "0.1")
    source.wheel("greet", "1.0", needs=["click<1"])
    digest = source.wheel("greet", "1.1", needs=["click<1"])
    installer = await new_installer()
    assert await installer.shell("command -v greet || echo absent") == "absent\n"

    installed = await installer.add("pypi:Greet")

    assert (installed.pinned, installed.sha256) == ("pypi:greet==1.1", digest)
    assert await installer.shell(
        "greet; python3 -c 'import greet; greet.main()'; click; schemathesis --version >/dev/null"
    ) == ("hello 1.1\nhello 1.1\nhello 0.1\n")
    [entry] = installer.audit("install")
    assert (entry["sha256"], entry["by"], entry["image"]) == (
        digest,
        "the user",
        installer.job.images["tools"],
    )
    assert installer.job.journal.traffic.outcomes == {}


async def test_a_second_run_needs_no_download_and_no_second_approval(new_installer, source):
    source.wheel("greet", "1.0")
    first = await new_installer(approve=["pypi:greet"])
    await first.add("pypi:greet", named=False)
    source.wheel("greet", "2.0")
    source.server.seen.clear()

    second = await new_installer()

    assert (await second.add("pypi:greet", named=False)).version == "1.0"
    assert second.job.images == first.job.images
    with pytest.raises(UsageError, match="No person approved"):
        await second.add("pypi:greet==2.0", named=False)
    assert source.server.seen == []


async def test_nothing_is_fetched_without_approval_and_a_scope_allows_only_what_it_names(
    new_installer, source
):
    source.wheel("greet", "1.0")
    source.wheel("greet", "2.0")
    installer = await new_installer(scope={"packages": ["pypi:greet==1.0"]})
    for package in ("pypi:greet==2.0", "apt:greet", "pypi:other"):
        with pytest.raises(UsageError, match=f"--with {package}"):
            await installer.add(package, named=False)
    assert source.server.seen == []
    assert set(installer.job.approvals.denied) == {"pypi:greet", "apt:greet", "pypi:other"}

    assert (await installer.add("pypi:greet", named=False)).version == "1.0"

    with pytest.raises(UsageError, match="No person approved"):
        await (await new_installer()).add("pypi:greet", named=False)


async def test_a_changed_file_for_a_remembered_version_is_refused(new_installer, source, client):
    before = source.wheel("greet", "1.0")
    first = await new_installer()
    await first.add("pypi:greet")
    client.api.remove_image(first.job.images["tools"])
    after = source.wheel("greet", "1.0", says="changed")
    second = await new_installer()
    untouched = dict(second.job.images)

    with pytest.raises(UsageError, match=f"was {before} and is now {after}"):
        await second.add("pypi:greet")

    assert second.job.images == untouched
    assert second.audit("install-failed")


async def test_a_build_script_reads_the_source_and_has_nothing_else(new_installer, source, serve):
    other = serve()
    source.authorization = "Basic " + base64.b64encode(b"team:mirror/pass@word").decode()
    source.source_archive(PROBE.replace("SOURCE", source.server.url).replace("OTHER", other.url))
    installer = await new_installer(
        pypiMirror=source.server.url.replace("//", "//team:mirror%2Fpass%40word@") + "/simple",
        # The run itself may reach the other server, and has a secret for it.
        scope={"targets": [{"host": other.url}], "credentials": [{"name": "KEY", "expose": True}]},
        environ={"PRELUDE_SECRET_KEY": "the-run's-secret"},
    )

    await installer.add("pypi:built")

    seen = json.loads(await installer.shell("python3 -m built"))
    # The source answered, with a 401 since the script has no password: the control for the other three.
    assert seen["source"] is None
    assert (seen["upload"], seen["direct"], seen["proxied"]) == ("method", "unreachable", "out-of-scope")
    assert (other.connections, source.server.methods) == (0, {"GET"})
    assert seen["uid"] == 1000
    assert set(seen["workspace"]) <= {"asked", "needed", "constraints.txt", "log"}
    assert "placeholder" in seen["environ"]["PIP_INDEX_URL"]
    assert not any(word in json.dumps(seen) for word in ("mirror%2Fpass", "mirror/pass", "run's-secret"))
    assert f"{other.url}/" in {entry["url"] for entry in installer.audit("refusal")}


async def test_a_mirror_whose_files_are_elsewhere_needs_that_host_named(new_installer, source, serve):
    source.wheel("greet", "1.0")
    files = serve(source)
    source.files_at = files.url
    with pytest.raises(UsageError, match="packageHosts"):
        await (await new_installer()).add("pypi:greet")
    assert files.connections == 0

    assert (await (await new_installer(packageHosts=[files.url])).add("pypi:greet")).version == "1.0"


async def test_a_later_package_cannot_move_an_earlier_one(new_installer, source):
    source.wheel("base", "1.0")
    source.wheel("base", "2.0")
    source.wheel("plugin", "1.0", needs=["base"])
    source.wheel("newer", "1.0", needs=["base>=2"])
    installer = await new_installer()
    await installer.add("pypi:base==1.0")
    await installer.add("pypi:plugin")
    with pytest.raises(UsageError, match="conflict"):
        await installer.add("pypi:newer")
    assert await installer.shell("base; plugin") == "hello 1.0\nhello 1.0\n"
    assert [each.pinned for each in installer.installs.installed] == ["pypi:base==1.0", "pypi:plugin==1.0"]


async def test_a_package_that_a_shipped_one_hides_is_pointed_out(new_installer, source):
    source.wheel("pytest", "0.1")
    installer = await new_installer()
    await installer.add("pypi:pytest")
    assert await installer.shell("pytest; python3 -c 'import pytest; pytest.fixture'") == "hello 0.1\n"
    installer.job.events.close()
    notes = [event["text"] async for event in installer.job.events.follow() if event["event"] == "note"]
    assert "/opt/packages/bin/python3" in notes[0]


@pytest.mark.parametrize(
    ("package", "cause"),
    [
        ("pypi:absent", "No matching distribution"),
        ("pypi:--index-url=x", "a package is pypi:NAME"),
        ("faker", "a package is pypi:NAME"),
    ],
)
async def test_a_failure_names_its_cause(new_installer, package, cause):
    with pytest.raises(UsageError, match=cause):
        await (await new_installer()).add(package)


async def test_a_source_that_is_down_is_not_taken_for_a_missing_package(new_installer, source):
    source.server.stop()
    with pytest.raises(UsageError, match="Nothing answers at"):
        await (await new_installer()).add("pypi:greet")


@pytest.mark.verify
async def test_a_real_package_comes_from_this_machines_index(new_installer):
    installer = await new_installer(pypiMirror=None)
    await installer.add("pypi:csvkit")
    assert await installer.shell("printf 'a,b\\n1,2\\n' | csvcut -c b; python3 -c 'import agate'") == "b\n2\n"
