"""A practice app with a crash for each of the sweep's phases."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from walks.selfcheck import on_simulator

MANIFEST = """\
<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="example.practice">
  <uses-sdk android:minSdkVersion="29"/>
  <application>
    <activity android:name=".Main"><intent-filter>
      <action android:name="android.intent.action.MAIN"/>
      <category android:name="android.intent.category.LAUNCHER"/>
    </intent-filter><intent-filter>
      <action android:name="android.intent.action.VIEW"/>
      <data android:scheme="practice" android:host="note"/>
    </intent-filter></activity>
    <activity android:name=".Share" android:exported="true"/>
  </application>
</manifest>
"""
SCREENS = {
    "Terms": {"Button:Decline": None, "CheckBox:I agree": "Terms", "Button:Continue": "Home"},
    "Home": {"Tab:Notes": "Notes", "Tab:Search": "Search", "Tab:Scan": "Permission", "Tab:Sync": "Home"},
    "Notes": {"Button:First note": "Note", "Button:Pay now": "Notes"},
    "Note": {"Button:Archive": "Notes"},
    "Search": {"edit:field": "Search", "Button:Find": "Search"},
    "Permission": {"Button:allow": "Camera", "Button:deny": "Home"},
    "Camera": {"Button:Shutter": "Camera"},
}
FAULTS = {
    "Note/Archive": "a tap on the third screen",
    "Search/Find/中文": "Chinese text",
    "Permission/deny": "a denied permission",
    "Home/Sync": "a stuck main thread",
    "Notes/rotate": "rotation",
    "Search/kill": "process death",
    "Camera/revoke": "a revoked permission",
    "Home/monkey": "the monkey",
    "/example.practice.Share": "an exported activity",
    "/practice://note": "a deep link",
}


def main() -> int:
    app = {"screens": SCREENS, "faults": FAULTS, "hang": "a stuck main thread", "has_home": True}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "AndroidManifest.xml").write_text(MANIFEST)
        subprocess.run(["build-apk", folder, f"{folder}/app.apk"], check=True, capture_output=True)
        for twin in ("flawed", "clean"):
            shutil.copy(f"{folder}/app.apk", f"{folder}/{twin}")
        return on_simulator(Path(folder), app, {("example.practice", cause) for cause in FAULTS.values()})
