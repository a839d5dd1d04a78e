"""The packages that a user names are resolved and installed together, with the user's own wheels."""

import pytest

from prelude.errors import UsageError
from prelude.packages import Wheel
from tests.packages.indexes import Source
from tests.packages.test_withholding import exit_codes


async def test_named_packages_are_resolved_together_into_one_layer(new_installer, source, tmp_path):
    source.wheel("base", "1.0")
    source.wheel("base", "2.0")
    source.wheel("plugin", "1.0", needs=["base<2"])
    # The index has a package of the same name as the user's wheel.
    source.wheel("mine", "1.0", says="the index's")
    (own := Source()).wheel("mine", "1.0", needs=["plugin"], says="my own", commands=["other"])
    [(name, content)] = own.files.items()
    (tmp_path / name).write_bytes(content)
    wheels, installer = [Wheel.read(tmp_path / name)], await new_installer()

    await installer.installs.add_named(["pypi:base", "pypi:plugin==1.0", "pypi:plugin"], wheels)

    assert await installer.shell("base; plugin; mine") == "hello 1.0\nhello 1.0\nmy own 1.0\n"
    assert len({entry["image"] for entry in installer.audit("install")}) == 1
    assert [each.pinned for each in installer.installs.installed] == ["pypi:base==1.0", "pypi:plugin==1.0"]
    assert not any("mine" in seen.path for seen in source.server.seen)
    withheld = ["mine", "other", "/opt/packages/bin/mine", "python3 -m mine"]
    assert await exit_codes(installer, "'env' A=b mine", [*withheld, "base"]) == {
        **dict.fromkeys(withheld, (0, 127)),
        "base": (0, 0),
    }
    with pytest.raises(UsageError, match="user's own"):
        await installer.add("pypi:mine", named=False)

    source.server.seen.clear()
    second = await new_installer()
    await second.installs.add_named(["pypi:plugin", "pypi:base"], wheels)
    assert (second.job.images, source.server.seen) == (installer.job.images, [])


async def test_a_conflict_names_both_sides_and_a_mirror_that_refuses_is_not_a_missing_name(
    new_installer, source
):
    source.wheel("base", "1.0")
    source.wheel("newer", "1.0", needs=["base>=2"])
    installs = (await new_installer()).installs
    with pytest.raises(UsageError, match="Choose one"):
        await installs.add_named(["pypi:base==1.0", "pypi:base==2.0"])
    with pytest.raises(UsageError, match=r"(?s)newer 1.0 depends on base>=2.*These versions conflict"):
        await installs.add_named(["pypi:base==1.0", "pypi:newer"])
    with pytest.raises(UsageError, match=r"No version of base in the index fits ==9\. The newest are 1\.0"):
        await installs.add_named(["pypi:base==9"])
    source.authorization = "Basic unknown"
    with pytest.raises(UsageError, match=r"answered 401\. Check its user and password"):
        await installs.add_named(["pypi:base"])


@pytest.mark.verify
async def test_a_build_that_needs_an_older_setuptools_gets_it(new_installer, source):
    source.wheel("setuptools", "66.0")
    source.wheel("setuptools", "90.0")
    probe = "from importlib.metadata import version; print(version('setuptools'), end='')"
    source.source_archive(f"{probe}; assert version('setuptools') < '67'", requires=["setuptools"])
    installer = await new_installer()
    await installer.add("pypi:built")
    assert await installer.shell("python3 -m built") == "66.0\n"
