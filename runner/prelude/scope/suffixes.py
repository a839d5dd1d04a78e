"""Tells whose names a wildcard covers, by the Public Suffix List that `publicsuffixlist` bundles."""

from functools import cache
from pathlib import Path

import idna
from publicsuffixlist import PSLFILE

from prelude.scope.url import as_address, is_loopback

# Nobody can register a name under these, so all below them is on the user's own network.
_PRIVATE = {"localhost", "test", "internal", "home.arpa"}


def covers_other_owners(domain: str) -> bool:
    """Whether a public suffix lies at or beneath a canonical name, as with `github.io` or `amazonaws.com`."""
    if domain in _PRIVATE:
        return False
    rules, above = _list()
    name = ".".join(map(_in_unicode, domain.split(".")))
    parent = name.partition(".")[2]
    return not parent or name in above or (f"*.{parent}" in rules and f"!{name}" not in rules)


def site_of(host: str) -> str | None:
    """The domain that the owner of a canonical name registered, as `shop.example` for `api.shop.example`."""
    labels = [] if as_address(host) or is_loopback(host) else host.split(".")
    domains = (".".join(labels[at:]) for at in reversed(range(len(labels) - 1)))
    return next((domain for domain in domains if not covers_other_owners(domain)), None)


def is_top_level(label: str) -> bool:
    return "." not in label and label in _list()[1]


@cache
def _list() -> tuple[set[str], set[str]]:
    """Its rules, and every name that has one at or beneath it. The library itself only looks upwards."""
    lines = Path(PSLFILE).read_text("utf-8").splitlines()
    rules = {line.split()[0] for line in lines if line.strip() and not line.startswith("//")}
    labels = (rule.split(".") for rule in rules if not rule.startswith("!"))
    return rules, {".".join(each[at:]) for each in labels for at in range(len(each))}


def _in_unicode(label: str) -> str:
    try:
        return idna.decode(label) if label.startswith("xn--") else label
    except ValueError:
        return label
