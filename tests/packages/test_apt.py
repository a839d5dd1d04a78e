import pytest

from prelude.errors import UsageError

NOTHING = "#!/bin/sh\n"


async def test_a_package_comes_with_what_it_needs_and_its_script_has_no_network(
    new_installer, with_apt_source, source, serve
):
    other = serve()
    source.deb("needed", "1.0", postinst=NOTHING)
    digest = source.deb(
        "greet",
        "1:2.0-1",
        needs="needed",
        postinst=f"""#!/bin/sh
            exec >/usr/share/seen
            for url in {other.url} {source.server.url}; do curl -s "$url"; echo "curl $?"; done
            grep -E '^(CapBnd|NoNewPrivs)' /proc/self/status
        """,
    )
    installer = await new_installer(tools=with_apt_source)

    installed = await installer.add("apt:greet")

    assert (installed.pinned, installed.sha256) == ("apt:greet=1:2.0-1", digest)
    assert (await installer.shell("greet; needed; cat /usr/share/seen")).splitlines() == [
        *("greet 1:2.0-1", "needed 1.0"),
        # The script ran curl, and curl could not connect.
        *("curl 7", "curl 7"),
        *("CapBnd:\t00000000000000db", "NoNewPrivs:\t1"),
    ]
    assert other.connections == 0


async def test_a_failing_script_leaves_no_image_and_no_container(
    new_installer, with_apt_source, source, client
):
    source.deb("broken", "1.0", postinst="#!/bin/sh\nprintf '\\033[2Jno luck\\n'; exit 1\n")
    installer = await new_installer(tools=with_apt_source)
    with pytest.raises(UsageError, match=r"\\x1b\[2Jno luck"):
        await installer.add("apt:broken")
    assert installer.job.images["tools"] == with_apt_source
    label = f"prelude.home={installer.job.settings.home}"
    assert client.api.containers(all=True, filters={"label": label, "name": "prelude-install"}) == []


async def test_a_dot_in_a_name_matches_no_other_package(new_installer, with_apt_source, source):
    source.deb("greet", "1.0", postinst=NOTHING)
    with pytest.raises(UsageError, match="Unable to locate"):
        await (await new_installer(tools=with_apt_source)).add("apt:gr.et")


async def test_a_mirror_without_a_signature_is_refused(new_installer, source):
    source.deb("greet", "1.0", postinst=NOTHING)
    with pytest.raises(UsageError, match="does not have a Release file"):
        await (await new_installer(aptMirror=f"{source.server.url}/debian")).add("apt:greet")
    assert source.server.seen


@pytest.mark.verify
async def test_real_packages_come_from_this_machines_sources(new_installer):
    installer = await new_installer()
    for package in ("apt:redis-server", "apt:python3-toml", "apt:jq"):
        await installer.add(package)
    assert "Redis" in await installer.shell("python3 -c 'import toml'; jq -n 1; redis-server --version")
