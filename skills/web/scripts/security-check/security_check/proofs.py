"""What the repro scripts run. Each raises `Defect`, or first makes sure that the target served it."""

from dataclasses import dataclass, field
from typing import Any

from toolkit.exchange import Request, Response
from toolkit.proof import Defect, Inconclusive, served
from toolkit.wire import Wire

from security_check import scanner
from security_check.probes import Probe


@dataclass
class Identity:
    """Who asks. A script holds its `repr`, and logs in anew."""

    credentials: list[tuple[str, str]] = field(default_factory=list)
    user: str | None = None  # one who logs in by browser
    hosts: list[str] | None = None  # the other origins that the login used
    cookies: list[Any] = field(default_factory=list, repr=False)

    def log_in(self) -> "Identity":
        if self.user:
            from visit.login import session_cookies  # slow, as it imports Playwright

            self.cookies, self.hosts = session_cookies(self.user, self.hosts)
        return self

    @property
    def headers(self) -> dict[str, str]:
        cookie = "; ".join(f"{each['name']}={each['value']}" for each in self.cookies)
        return Wire(self.credentials).signed_in() | ({"Cookie": cookie} if cookie else {})

    def get(self, wire: Wire, path: str, headers: dict[str, str] | None = None, **limits: Any) -> Response:
        return wire.send(Request("GET", path, self.headers | (headers or {}), user=None), **limits)


def probe(who: Identity, asked: Probe, status: int, usual: str | None) -> None:
    """Without the weakness, the control must be answered as before, by `status` and the `usual` obstacle."""
    if asked.is_shown_by(answer := who.get(Wire(), asked.path, asked.headers, timeout=20)):
        raise Defect
    if answer.status == 429 or not 0 < answer.status < 500:
        raise Inconclusive(f"it is answered {answer.status or 'by nothing'}")
    _expect(who, asked.control, status, usual)


def scan(who: Identity, module: str, path: str, parameter: str, usual: str | None) -> None:
    # Wapiti says nothing of a target that is down, or that turns it away.
    _expect(who, path, 200, usual)
    target = Wire().target
    hits = scanner.scan(module, f"{target.scheme}://{target.netloc}", [path], who.headers, 170)
    if any(hit.parameter == parameter for hit in hits):
        raise Defect
    _expect(who, path, 200, usual)


def cookie(who: Identity, name: str, flag: str) -> None:
    if not who.cookies:
        raise Inconclusive("the login set no cookie")
    if any(each["name"] == name and not each[flag] for each in who.cookies):
        raise Defect


def _expect(who: Identity, path: str, status: int, usual: str | None) -> None:
    answer = who.get(Wire(), path, timeout=20)
    served(answer, usual, below=600 if answer.status == status else 400)
