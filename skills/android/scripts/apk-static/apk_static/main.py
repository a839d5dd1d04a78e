"""Runs each check, and says what the app holds."""

from pathlib import Path

import apk
from apk import flaws
from apk.contents import Contents, search
from toolkit import output, static
from toolkit.command import Job
from toolkit.errors import Unfit, UsageError
from toolkit.finding import Finding

from apk_static.hosts import outside_scope

READING = 'import apk, os, pathlib\n\nsubject = apk.read(pathlib.Path(os.environ["PRELUDE_TARGET"]))'


def fits(job: Job) -> None:
    if not Path(job.target).is_file():
        raise Unfit("Set PRELUDE_TARGET to the path of an .apk, .apks or .xapk.")


def run(job: Job) -> None:
    fits(job)
    try:
        _check(apk.read(Path(job.target)))
    except apk.Unreadable as error:
        raise UsageError(f"The app {error}") from error


def _check(package: apk.Package) -> None:
    for check in flaws.CHECKS:
        static.report(check, package, READING)
    output.tested("The manifest: debugging, backup, cleartext traffic, exported components, target SDK")
    output.tested("The signature's scheme and certificate")
    contents = search(package)
    output.tested("The app's files, for secrets and hosts")
    output.looked_at(
        configuration="Read the app's manifest and signature, and searched its files for secrets.",
        authorisation="Checked which of the app's components any other app can call.",
    )
    if strangers := ", ".join(outside_scope(contents.hosts)):
        Finding(
            title="The app names hosts that are outside the scope",
            severity="low",
            where="hosts in the package",
            expected="Each host that the app needs is in the scope, and no other is left in a release.",
            actual=f"Requests to these are refused, so what needs them goes untested: {strangers}.",
            signature="hosts: hosts in the package",
        ).report()
    output.not_tested((f"Secrets in {name}", "The file is too large.") for name in contents.unread)
    if package.packer:
        why = f"The app is packed with {package.packer}. Test the build from before it was hardened."
        output.not_tested([("Secrets and hosts in the app's own code", why)])
    _write_notes(package, contents)


def _write_notes(package: apk.Package, contents: Contents) -> None:
    manifest = package.manifest
    levels = f"API level {manifest.min_sdk} and later, made for {manifest.target_sdk}"
    sections = {
        "App": [f"{manifest.package} {manifest.version}", levels, f"Starts at {manifest.launcher}"],
        "Permissions": manifest.permissions,
        "Exported": [f"{each.kind} {each.name}" for each in manifest.components if each.exported],
        "Deep links": [link for each in manifest.activities for link in each.links],
        "Hosts that it names": sorted(contents.hosts),
    }
    output.write_notes("apk-static", sections)
