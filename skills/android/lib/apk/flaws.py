"""The static checks. Each is a function of the package, so a finding's script runs the one that found it."""

from collections.abc import Iterator

from toolkit.static import Flaw

from apk.contents import search
from apk.manifest import Component
from apk.package import Package

CURRENT_SDK = 35
# An emulator's own names, which a release build cannot reach anyway.
LOCAL = {"localhost", "127.0.0.1", "10.0.2.2"}
# A component that listens only for Android's own actions has to be exported to get them.
PLATFORM_ACTIONS = ("android.", "com.android.", "com.google.android.", "androidx.")


def debuggable(package: Package) -> Iterator[Flaw]:
    if package.manifest.setting("debuggable") == "true":
        yield Flaw(
            "The app is debuggable",
            "high",
            "android:debuggable",
            "A release is not debuggable.",
            'The manifest has android:debuggable="true". Anyone with adb can read the app\'s data and run '
            "code as it.",
        )


def backup(package: Package) -> Iterator[Flaw]:
    setting = package.manifest.setting
    rules = setting("fullBackupContent") not in ("", "true") or setting("dataExtractionRules")
    if setting("allowBackup") != "false" and not rules and not setting("backupAgent"):
        yield Flaw(
            "All of the app's data is backed up",
            "low",
            "android:allowBackup",
            'The manifest has android:allowBackup="false", or rules that keep sessions out of a backup.',
            "Backup is on, with no rules. Tokens and databases leave the device with it.",
        )


def cleartext(package: Package) -> Iterator[Flaw]:
    manifest = package.manifest
    if "android.permission.INTERNET" not in manifest.permissions:
        return
    default, config = str(manifest.target_sdk < 28).lower(), manifest.setting("networkSecurityConfig")
    if config in package.base.names:
        # With such a file, Android ignores usesCleartextTraffic.
        root, where = package.base.xml(config), "android:networkSecurityConfig"
        key = "cleartextTrafficPermitted"
        base = root.find("base-config")
        everywhere = (default if base is None else base.get(key, default)) == "true"
        domains = {
            (domain.text or "").strip()
            for group in root.iter("domain-config")
            if group.get(key) == "true"
            for domain in group.iterfind("domain")
        }
    else:
        where, domains = "android:usesCleartextTraffic", set()
        everywhere = (manifest.setting("usesCleartextTraffic") or default) == "true"
    if everywhere or domains - LOCAL:
        yield Flaw(
            "The app allows cleartext traffic",
            "medium",
            where,
            "The app speaks only TLS.",
            f"Plain HTTP is allowed to {'every host' if everywhere else ', '.join(sorted(domains - LOCAL))}. "
            "Anyone on the network can read and change it.",
        )


def exported(package: Package) -> Iterator[Flaw]:
    free = package.manifest.free_permissions | {""}
    for component in (each for part in package.parts for each in part.manifest.components):
        if component.exported and free & set(component.permissions) and not _is_an_entrance(component):
            yield Flaw(
                f"Any app can call the {component.kind} {component.name.rpartition('.')[2]}",
                {"provider": "high", "activity": "low"}.get(component.kind, "medium"),
                f"{component.kind} {component.name}",
                'It has android:exported="false", or a permission at the level `signature`.',
                "It is exported, and asks for no permission that another app could not get.",
            )


def _is_an_entrance(component: Component) -> bool:
    return bool(component.actions) and (
        component.is_launcher or all(action.startswith(PLATFORM_ACTIONS) for action in component.actions)
    )


def signing(package: Package) -> Iterator[Flaw]:
    signature, expected = package.signature, "A release is signed with its own key, by scheme v2 or later."
    if not signature.subjects:
        yield Flaw("The app is not signed", "high", "signature", expected, "No device installs it.")
    elif not signature.whole_file:
        actual = "Scheme v1 leaves parts of the file open to change, and Android 11 refuses it in new apps."
        yield Flaw("The app has only a v1 signature", "medium", "signature scheme", expected, actual)
    if any("Android Debug" in subject for subject in signature.subjects):
        actual = (
            "Its certificate is the SDK's debug one, whose key has a known password. No store accepts it."
        )
        yield Flaw("The app is signed with a debug key", "medium", "signing certificate", expected, actual)


def target_sdk(package: Package) -> Iterator[Flaw]:
    if (level := package.manifest.target_sdk) < CURRENT_SDK:
        yield Flaw(
            "The app targets an old version of Android",
            "medium" if level < 29 else "low",
            "android:targetSdkVersion",
            f"It targets API level {CURRENT_SDK} or later.",
            f"It targets level {level}, so Android withholds the protections that came after that.",
        )


def secrets(package: Package) -> Iterator[Flaw]:
    for kind, file in sorted(search(package).secrets):
        yield Flaw(
            f"The app carries {kind}",
            "high",
            f"{kind} in {file}",
            "Secrets stay on a server.",
            f"{file} holds what has the shape of {kind}. Everyone who has the app has it. It was not tried.",
        )


CHECKS = debuggable, backup, cleartext, exported, signing, target_sdk, secrets
