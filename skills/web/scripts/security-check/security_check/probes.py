"""The requests, and the answers that show a weakness. No I/O.

An answer is matched as text: its status, its headers in lower case, an empty line and its body. Other hosts
are named only under `.invalid`, which never resolves.
"""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode, urlsplit

from toolkit.exchange import Response
from visit.addresses import route

STRANGER = "prelude.invalid"
_MARKUP = "'\"></textarea></title></script>--><b onreset=prelude>"
_LEADS_ON = re.compile(r"next|redir|return|continue|goto|dest|back|came_?from", re.I)
_IS_PAGE = r"(?m)^content-type: text/html"

# Many sites answer 200 to any path, so each file is known by what is in it.
_FILES = {
    ".git/HEAD": ("The Git repository", "high", r"\n\n(ref: refs/|[0-9a-f]{40}\s*\Z)"),
    ".svn/wc.db": ("The Subversion working copy", "high", r"\n\nSQLite format 3"),
    ".hg/requires": ("The Mercurial repository", "high", r"(?m)^(revlogv1|share-safe)$"),
    ".env": ("The .env file", "high", r"\n\n(\s*#.*\n)*\s*(export )?[A-Z][A-Z0-9_]+="),
    ".htpasswd": ("The password file", "high", r"\n\n[\w.-]+:(\$(apr1|2[aby]|[156])\$|\{SHA\})"),
    ".aws/credentials": ("The AWS credentials file", "critical", r"(?m)^aws_secret_access_key\s*="),
    "id_rsa": ("A private key", "critical", r"\n\n-----BEGIN [A-Z ]*PRIVATE KEY"),
    "wp-config.php.bak": ("A copy of the configuration", "high", r"\n\n<\?php"),
    "config.php.bak": ("A copy of the configuration", "high", r"\n\n<\?php"),
    "backup.sql": ("A database dump", "high", r"(?m)^(CREATE TABLE|INSERT INTO) "),
    "dump.sql": ("A database dump", "high", r"(?m)^(CREATE TABLE|INSERT INTO) "),
    "db.sqlite3": ("The database", "high", r"\n\nSQLite format 3"),
    "backup.zip": ("A backup", "high", r"\n\nPK\x03\x04"),
    ".DS_Store": ("A folder's index", "low", r"\n\n\x00\x00\x00\x01Bud1"),
    "phpinfo.php": ("PHP's configuration", "medium", r"<title>(PHP [\d.]+\S* - )?phpinfo\(\)"),
    "server-status": ("Apache's status page", "medium", r"<h1>Apache Server Status for"),
    "actuator/env": ("Spring's environment", "high", r'"propertySources"\s*:\s*\['),
    "debug/pprof/": ("Go's profiler", "medium", r"Types of profiles available"),
    "console": ("Werkzeug's debugger", "high", r"<title>Console // Werkzeug Debugger"),
}


@dataclass(frozen=True)
class Probe:
    cause: str  # one finding for each
    title: str
    severity: str
    expected: str
    path: str
    patterns: tuple[str, ...]
    headers: dict[str, str] = field(default_factory=dict)
    where: str = ""
    control: str = "/"  # an ordinary request, which shows that the target serves the caller

    def is_shown_by(self, answer: Response) -> bool:
        head = "".join(f"{name}: {value}\n" for name, value in answer.headers.items())
        text = f"{answer.status}\n{head}\n{answer.text}"
        return all(re.search(pattern, text) for pattern in self.patterns)


def exposed_files(folder: str) -> Iterator[Probe]:
    for name, (what, severity, pattern) in _FILES.items():
        title, patterns = f"{what} is served at {folder}{name}", (r"\A200\n", pattern)
        yield Probe(title, title, severity, "It is not served.", folder + name, patterns, control=folder)
    yield Probe(
        "debug",
        "Django runs with DEBUG on",
        "medium",
        "An error page shows nothing of the code or its settings.",
        f"{folder}prelude-no-such-page/",
        (r"\A404\n", r"because you have <code>DEBUG = True</code>"),
        control=folder,
    )


def cross_origin(path: str, origin: str) -> Iterator[Probe]:
    """`*` is no weakness: a browser sends no cookies with it."""
    scheme, _, host = origin.partition("://")
    lookalike = f"{scheme}://{host.partition(':')[0]}.{STRANGER}"
    for who, stranger in {
        "Any site": f"https://{STRANGER}",
        "A lookalike host": lookalike,
        "A sandboxed page": "null",
    }.items():
        patterns = (
            rf"(?m)^access-control-allow-origin: {re.escape(stranger)}$",
            r"(?m)^access-control-allow-credentials: true$",
        )
        expected = "CORS allows credentials only for origins that the site trusts."
        title = f"{who} may read answers with a user's cookies"
        yield Probe("cors", title, "high", expected, path, patterns, {"Origin": stranger}, "CORS", path)


def parameters(answer: Response, typed: Container[tuple[str, str]]) -> Iterator[Probe]:
    """Markup in a form's fields (`typed`) is left to web-crawl."""
    parts = urlsplit(answer.request.path)
    query, place = dict(parse_qsl(parts.query, keep_blank_values=True)), route(parts.path)
    for name in list(query)[:8]:
        if _LEADS_ON.search(name):
            for value in (f"https://{STRANGER}/", f"//{STRANGER}/", f"/\\{STRANGER}/"):
                yield Probe(
                    f"redirect {name}",
                    f"Parameter {name} of {place} redirects to any site",
                    "medium",
                    "It leads only to the site's own pages.",
                    f"{parts.path}?{urlencode(query | {name: value})}",
                    (r"\A30\d\n", rf"(?m)^location: (https:)?/[/\\]{re.escape(STRANGER)}/"),
                    control=answer.request.path,
                )
        if "html" in answer.media_type and (place, name) not in typed:
            yield Probe(
                f"markup {name}",
                f"Markup in parameter {name} of {place} becomes part of the page",
                "high",
                "Text from a URL stays text. Otherwise a link can run scripts in the page.",
                f"{parts.path}?{urlencode(query | {name: _MARKUP})}",
                (r"\A[245]", _IS_PAGE, r"(?s)\n\n.*</script>--><b onreset=prelude>"),
                control=answer.request.path,
            )
