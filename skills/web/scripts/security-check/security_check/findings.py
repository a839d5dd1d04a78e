"""Words each kind of finding, and the call that proves it."""

from toolkit import output
from toolkit.exchange import Response
from toolkit.finding import Finding
from visit.addresses import route

from security_check import scanner
from security_check.probes import Probe
from security_check.proofs import Identity

_SCRIPT = """from security_check import proofs
from security_check.probes import Probe
from security_check.proofs import Identity
from toolkit.proof import prove

who = {who!r}.log_in()
prove({title!r}, lambda: proofs.{call})
"""
_FLAGS = {
    "httpOnly": ("HttpOnly", "any script can read it"),
    "secure": ("Secure", "it is sent over http too"),
}


def report_probe(probe: Probe, answer: Response, control: Response, who: Identity) -> None:
    # The body stays out: it is what should not have been served.
    shown = [f"\n{k}: {v}" for k, v in answer.headers.items() if k.startswith(("access-", "location"))]
    asked = "".join(f" with {name}: {value}" for name, value in probe.headers.items())
    actual = f"GET {probe.path}{asked} answered {answer.status}, with {len(answer.body)} bytes."
    where = probe.where or f"GET {route(probe.path)}"
    call = f"probe(who, {probe!r}, {control.status}, {control.obstacle!r})"
    _report(probe.title, probe.severity, where, probe.expected, actual + "".join(shown), call, who)


def report_cookie(name: str, flag: str, who: Identity) -> None:
    (word, risk), call = _FLAGS[flag], f"cookie(who, {name!r}, {flag!r})"
    actual = f"After a login, the cookie {name} lacks {word}, so {risk}."
    _report(f"The session cookie {name} lacks {word}", "low", "Cookies", f"It has {word}.", actual, call, who)


def report_hit(module: str, ordinary: Response, hit: scanner.Hit, who: Identity) -> None:
    path = ordinary.request.path
    call = f"scan(who, {module!r}, {path!r}, {hit.parameter!r}, {ordinary.obstacle!r})"
    title = f"{scanner.MODULES[module]} in parameter {hit.parameter} of {route(path)}"
    actual = f"Wapiti's module {module} says: {hit.info}\n{hit.request}"
    _report(title, "high", f"GET {route(path)}", "A parameter is only ever data.", actual, call, who)


def _report(
    title: str, severity: str, where: str, expected: str, actual: str, call: str, who: Identity
) -> None:
    Finding(
        title=title,
        severity=severity,
        where=where,
        expected=expected,
        actual=actual,
        script=_SCRIPT.format(who=who, title=output.line(title), call=call),
        signature=output.line(title),
        timeout_s=240 if call.startswith("scan") or who.user else 60,
    ).report()
