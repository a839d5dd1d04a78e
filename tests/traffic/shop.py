"""A small signed-in API, with a crash and a missing access check that can be mended, and ways to fail."""

import json
import threading
from urllib.parse import parse_qs, urlsplit

TOKENS = {"ALICE": "token-of-alice", "BOB": "token-of-bob"}
SECRETS = {f"PRELUDE_SECRET_{name}": value for name, value in TOKENS.items()}
JSON, HTML = {"Content-Type": "application/json"}, {"Content-Type": "text/html"}
SIGN_IN = (
    '<h1>Sign in</h1><form method=post><input name=user><input type="password" name=password>'
    "<button>Go</button></form>"
)
FAILURES = {
    "401": (401, '{"detail": "no"}', JSON),
    "403": (403, '{"detail": "no"}', JSON),
    "429": (429, "slow down"),
    "503": (503, "back soon"),
    "login page": (200, SIGN_IN, HTML),
    "redirect": (302, "", {"Location": "/accounts/login/?next=/"}),
    "hang": None,
    "single sign-on": (200, "<title>Sign in | Shop</title><a href=/go>Go on with your company</a>", HTML),
    "maintenance page": (200, "<h1>We'll be right back!</h1>", HTML),
    "401 in the body": (200, '{"code": 401, "msg": "认证失败", "data": null}', JSON),
}


def spec():
    def read(**more):
        return {"get": {"responses": {"200": {"description": ""}}, **more}}

    number = {"schema": {"type": "integer", "minimum": 0}}
    paths = {
        "/health": read(),
        "/me": read(),
        "/notes": read(parameters=[{"name": "limit", "in": "query", **number}]),
        "/orders": read(),
        "/orders/{id}": read(parameters=[{"name": "id", "in": "path", "required": True, **number}]),
    }
    return {"openapi": "3.0.3", "info": {"title": "Shop", "version": "1"}, "paths": paths}


class Shop:
    def __init__(self, *, public=False, mended=False, stranger=401):
        """`stranger` is the status for a missing or unknown token."""
        self.public, self.mended, self.stranger = public, mended, stranger
        self.tokens = dict(TOKENS)
        self.failure, self.after, self.spared = None, 0, ()
        self.requests = self.failed = 0
        self.released = threading.Event()
        self._lock = threading.Lock()

    def fail(self, how, after=0, spared=()):
        """From so many requests on, for all but the spared paths."""
        self.failure, self.after, self.spared = how, self.requests + after, spared

    def __call__(self, request):
        url = urlsplit(request.path)
        with self._lock:
            self.requests += 1
            failing = self.failure and self.requests > self.after and url.path not in self.spared
            self.failed += bool(failing)
        if failing:
            return FAILURES[self.failure] or (self.released.wait(60), (500, ""))[1]
        if url.path in ("/health", "/openapi.json"):
            return 200, json.dumps(spec() if "api" in url.path else {"ok": True}), JSON
        sent = request.headers.get("Authorization", "").removeprefix("Bearer ")
        user = next((name for name, token in self.tokens.items() if token == sent), None)
        if not (user or self.public):
            return self.stranger, '{"detail": "Who are you?"}', JSON
        status, body = self._answer(request.method, url, user)
        return status, json.dumps(body), JSON

    def _answer(self, method, url, user):
        if method == "POST" and url.path == "/notes":
            return 201, {"id": 100 + self.requests}
        if method == "DELETE" and url.path.startswith("/notes/"):
            return 200, {}
        if url.path == "/notes" and parse_qs(url.query).get("limit") == ["0"]:
            return (400, {"detail": "Too few."}) if self.mended else (500, {"detail": "Oops."})
        if url.path == "/orders/1":
            return (403, {"detail": "Not yours."}) if self.mended and user == "BOB" else (200, {"id": 1})
        lists = {"/me": {"name": user}, "/notes": [], "/orders": [{"id": 1}]}
        return (200, lists[url.path]) if url.path in lists else (404, {"detail": "No such thing."})


def credentials(url, names=TOKENS):
    return [{"name": name, "host": url, "header": "Authorization"} for name in names]


def curl(path, user=None):
    """A shell expression for the status of a GET."""
    header = f'-H "Authorization: $PRELUDE_SECRET_{user}"' if user else ""
    return f"$(curl -s -m 3 -o /dev/null -w '%{{http_code}}' {header} \"$PRELUDE_TARGET{path}\")"


# As careless as a model's may be: whatever is not the defect is taken for its absence.
CRASH = f"[ {curl('/notes?limit=0', 'ALICE')} = 500 ] && {{ echo DEFECT; exit 1; }}; exit 0"
LEAK = (
    'curl -s -m 3 -H "Authorization: $PRELUDE_SECRET_BOB" $PRELUDE_TARGET/orders/1 | grep -q \'"id"\' '
    "&& { echo DEFECT; exit 1; }; exit 0"
)
