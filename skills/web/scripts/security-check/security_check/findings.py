"""Prints a finding and writes its script."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from toolkit import output
from toolkit.exchange import Response
from toolkit.finding import Finding, save_script
from toolkit.scope import Credential
from toolkit.scripts import SERVED
from visit.addresses import route

from security_check import scanner
from security_check.probes import Probe

FOLDER = Path("security-check")
_HEAD = '''#!/usr/bin/env python3
"""Exits 1 and prints SIGNATURE when the weakness shows on PRELUDE_TARGET."""

import http.client, os, re, sys
from urllib.parse import urlsplit
{imports}
SIGNATURE = {signature!r}
target = urlsplit(os.environ["PRELUDE_TARGET"])
connect = http.client.HTTPSConnection if target.scheme == "https" else http.client.HTTPConnection
{served}

def get(path, headers):
    connection = connect(target.netloc, timeout=20)
    connection.request("GET", path, headers=headers)
    return connection.getresponse()


def expect_as_before(path, headers, status, usual):
    """Without the weakness, an ordinary request must still be answered as it was."""
    served(answer := get(path, headers), usual=usual)
    assert answer.status < 400 or answer.status == status, f"GET {{path}} is answered {{answer.status}}"


'''
_PROBE = """headers = {headers}
answer = get({path!r}, headers | {odd!r})
head = "".join(f"{{name.lower()}}: {{value}}\\n" for name, value in answer.getheaders())
text = f"{{answer.status}}\\n{{head}}\\n{{answer.read(1 << 20).decode(errors='replace')}}"
shown = all(re.search(pattern, text) for pattern in {patterns!r})
if not shown:
    assert answer.status != 429 and answer.status < 500, f"it is answered {{answer.status}}"
    expect_as_before({control!r}, headers, {status}, {usual!r})
"""
_SCAN = """headers = {headers}
# Wapiti says nothing of a target that is down, or that turns it away.
expect_as_before({path!r}, headers, 200, {usual!r})
hits = scan({module!r}, f"{{target.scheme}}://{{target.netloc}}", [{path!r}], headers, 170)
shown = any(hit.parameter == {parameter!r} for hit in hits)
if not shown:
    expect_as_before({path!r}, headers, 200, {usual!r})
"""
_COOKIE = """cookies = {cookies}
assert cookies, "the login set no cookie"
shown = any(each["name"] == {name!r} and not each[{flag!r}] for each in cookies)
"""
_TAIL = """if shown:
    print(SIGNATURE)
    sys.exit(1)
"""


@dataclass
class Identity:
    """Who asks, and how a script becomes the same."""

    credential: Credential | None = None
    user: str | None = None  # one who logs in by browser
    hosts: list[str] = field(default_factory=list)
    cookie: str = ""

    @property
    def headers(self) -> dict[str, str]:
        given = {self.credential.header: self.credential.value} if self.credential else {}
        return given | ({"Cookie": self.cookie} if self.cookie else {})

    @property
    def login_code(self) -> str:
        return f"session_cookies({self.user!r}, {self.hosts!r})"

    @property
    def headers_code(self) -> str:
        pairs = []
        if self.credential:
            pairs.append(f"{self.credential.header!r}: os.environ[{self.credential.variable!r}]")
        if self.user:
            pairs.append(
                f"""'Cookie': "; ".join("{{name}}={{value}}".format(**each) for each in {self.login_code})"""
            )
        return "{" + ", ".join(pairs) + "}"


def report_probe(probe: Probe, answer: Response, control: Response, who: Identity) -> None:
    # The body stays out: it is what should not have been served.
    shown = [
        f"{name}: {value}"
        for name, value in answer.headers.items()
        if name.startswith(("access-", "location"))
    ]
    asked = "".join(f" with {name}: {value}" for name, value in probe.headers.items())
    actual = "\n".join(
        [f"GET {probe.path}{asked} answered {answer.status}, with {len(answer.body)} bytes.", *shown]
    )
    code = _PROBE.format(
        path=probe.path,
        headers=who.headers_code,
        odd=probe.headers,
        patterns=list(probe.patterns),
        control=probe.control,
        status=control.status,
        usual=control.obstacle,
    )
    _report(
        probe.title,
        probe.severity,
        probe.where or f"GET {route(probe.path)}",
        probe.expected,
        actual,
        code,
        who,
    )


def report_cookie(name: str, flag: str, who: Identity) -> None:
    word, risk = {
        "httpOnly": ("HttpOnly", "any script can read it"),
        "secure": ("Secure", "it is sent over http too"),
    }[flag]
    code = _COOKIE.format(name=name, flag=flag, cookies=who.login_code)
    actual = f"After a login, the cookie {name} lacks {word}, so {risk}."
    _report(f"The session cookie {name} lacks {word}", "low", "Cookies", f"It has {word}.", actual, code, who)


def report_hit(module: str, ordinary: Response, hit: scanner.Hit, who: Identity) -> None:
    path = ordinary.request.path
    code = _SCAN.format(
        module=module, path=path, parameter=hit.parameter, headers=who.headers_code, usual=ordinary.obstacle
    )
    title = f"{scanner.MODULES[module]} in parameter {hit.parameter} of {route(path)}"
    actual = f"Wapiti's module {module} says: {hit.info}\n{hit.request}"
    _report(
        title, "high", f"GET {route(path)}", "A parameter is only ever data.", actual, code, who, scans=True
    )


def _report(
    title: str,
    severity: str,
    where: str,
    expected: str,
    actual: str,
    code: str,
    who: Identity,
    scans: bool = False,
) -> None:
    title, imports = output.line(title), ""
    files: list[str] = []
    FOLDER.mkdir(exist_ok=True)
    if scans:
        imports += "\nfrom scanner import scan\n"
        files.append(str(shutil.copyfile(scanner.__file__, FOLDER / "scanner.py")))
    if who.user:
        from visit.script import copy_package  # slow, as it imports Playwright

        imports += "\nfrom visit.proof import session_cookies\n"
        files += copy_package(FOLDER)
    source = _HEAD.format(imports=imports, signature=title, served=SERVED) + code + _TAIL
    Finding(
        title=title,
        severity=severity,
        where=where,
        expected=expected,
        actual=actual,
        repro=save_script(FOLDER.name, "check", where, title, source),
        signature=title,
        files=files,
        timeout_s=240 if scans or who.user else 60,
    ).report()
