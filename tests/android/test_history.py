"""Whose defects an app's are. No device is needed to tell."""

import shlex

import pytest

pytestmark = pytest.mark.timeout(1200)


def test_defects_follow_the_package_and_not_the_name_of_its_file(new_prelude, apks, tmp_path):
    prelude = new_prelude(devices={"android": {"sdk": str(tmp_path)}})

    def run(app, name):
        (prelude.root / name).write_bytes(apks[app])
        pilot = prelude.pilot("test", name, "--reruns", "1")
        pilot.record('test -s "$PRELUDE_TARGET" && { echo DEFECT; exit 1; }; exit 0')
        (found,) = pilot.finish()["findings"]
        return found

    def as_printed(found, command):
        return prelude.run(*shlex.split(found["commands"][command])[1:]).returncode

    assert as_printed(run("notes", "app.apk"), "accept") == 0
    other, newer = run("shy", "app.apk"), run("notes", "notes-2.0.apk")
    assert [(each["history"], bool(each["known"])) for each in (other, newer)] == [
        ("new", False),
        ("still-open", True),
    ]
    assert as_printed(newer, "replay") == 1
