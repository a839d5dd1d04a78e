"""Targets that sign a user in, each as awkwardly as a common framework does."""

import base64
import json
import secrets
import time
from urllib.parse import parse_qsl

PASSWORD = "correct horse&battery"
HTML = {"Content-Type": "text/html"}


def as_json(status, document, **headers):
    return status, json.dumps(document), {"Content-Type": "application/json", **headers}


def form_of(request):
    is_form = "urlencoded" in request.headers.get("Content-Type", "")
    return dict(parse_qsl(request.body.decode())) if is_form else {}


def json_of(request):
    return json.loads(request.body) if "json" in request.headers.get("Content-Type", "") else {}


def cookies_of(request):
    return dict(pair.strip().partition("=")[::2] for pair in request.headers.get("Cookie", "").split(";"))


def jwt(seconds):
    claims = json.dumps({"iat": int(time.time()), "exp": int(time.time()) + seconds, "sub": "ann"})
    parts = (b'{"alg":"HS256"}', claims.encode(), secrets.token_bytes(32))
    return ".".join(base64.urlsafe_b64encode(each).decode().rstrip("=") for each in parts)


class Api:
    """`/token` takes the password. `/admin` is for somebody else, and `/me` repeats the request's headers."""

    def __init__(self, read=json_of, user_field="username", header="Authorization", prefix="Bearer ", **more):
        self.read, self.user_field, self.header, self.prefix = read, user_field, header, prefix
        self.answer = more.get("answer", lambda token: {"refresh": jwt(9000), "access": token})
        self.mint, self.spec = more.get("mint", lambda: jwt(20)), more.get("spec")
        self.live, self.issued, self.failures = {}, [], 0

    def issue(self):
        self.live[token := self.mint()] = time.time() + 20
        self.issued.append(token)
        return token

    def __call__(self, request):
        if request.path == "/openapi.json" and self.spec:
            return as_json(200, {"openapi": "3.0.3", "paths": {}} | self.spec)
        if request.path == "/token":
            return self.sign_in(request) if request.method == "POST" else as_json(405, {})
        if request.path not in ("/me", "/admin", "/logout"):
            return as_json(404, {})
        sent = request.headers.get(self.header, "")
        if (
            not sent.startswith(self.prefix)
            or self.live.get(token := sent[len(self.prefix) :], 0) < time.time()
        ):
            return as_json(401, {"detail": "Not signed in"})
        if request.path == "/logout":
            del self.live[token]
        return as_json(403, {}) if request.path == "/admin" else as_json(200, dict(request.headers))

    def sign_in(self, request):
        fields = self.read(request)
        if missing := {self.user_field, "password"} - set(fields):
            return as_json(400, {name: ["This field is required."] for name in missing})
        if (fields[self.user_field], fields["password"]) != ("ann", PASSWORD):
            self.failures += 1
            return as_json(401, {"detail": f"No account has the password {fields['password']}"})
        return as_json(200, self.answer(self.issue()))


class Site:
    """A form with a CSRF token, and a session cookie. `action` is where the form says to post."""

    def __init__(self, action="/login", then="/home"):
        self.action, self.then, self.sessions, self.issued, self.failures = action, then, set(), [], 0

    def form(self):
        page = f"""<form method=post action="{self.action}"><input type=hidden name=csrf value="in&amp;form">
            <input name="login"><input type=password name=password><button>Go</button></form>"""
        return 200, page, HTML | {"Set-Cookie": "csrftoken=in-the-cookie; Path=/"}

    def __call__(self, request):
        cookies = cookies_of(request)
        if request.path.startswith("/login") and request.method == "GET":
            return self.form()
        if request.path == "/login":
            fields = form_of(request)
            if (fields.get("csrf"), cookies.get("csrftoken")) != ("in&form", "in-the-cookie"):
                return 403, "CSRF", HTML
            if (fields.get("login"), fields.get("password")) != ("ann", PASSWORD):
                self.failures += 1
                return self.form()
            self.sessions.add(session := secrets.token_hex(16))
            self.issued.append(session)
            return 302, "", {"Location": self.then, "Set-Cookie": f"sessionid={session}; HttpOnly; Path=/"}
        if cookies.get("sessionid") not in self.sessions:
            return 302, "", {"Location": "/login?next=/home"}
        if request.method == "POST" and request.headers.get("X-CSRFToken") != "in-the-cookie":
            return 403, "CSRF", HTML
        if request.path == "/logout":
            self.sessions.remove(cookies["sessionid"])
        again = {"Set-Cookie": f"sessionid={cookies['sessionid']}; HttpOnly; Path=/"}
        return 200, f"<p>Your session is {cookies['sessionid']}</p>", HTML | again


class Provider:
    """An OAuth2 token endpoint for an `Api`. It takes each refresh token once."""

    def __init__(self, api, secret_in_body=False):
        self.api, self.secret_in_body, self.refresh_tokens, self.grants = api, secret_in_body, {PASSWORD}, []
        self.codes = {}

    def __call__(self, request):
        fields = form_of(request)
        basic = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic "))
        secret = (
            fields.get("client_secret")
            if self.secret_in_body
            else dict(parse_qsl("s=" + basic.decode()[4:])).get("s")
        )
        if secret not in ("client-secret", PASSWORD) and fields.get("client_id") != "public":
            return as_json(401, {"error": "invalid_client"})
        self.grants.append(grant := fields["grant_type"])
        is_good = {
            "password": (fields.get("username"), fields.get("password")) == ("ann", PASSWORD),
            "client_credentials": secret == PASSWORD,
            "refresh_token": fields.get("refresh_token") in self.refresh_tokens,
            "authorization_code": self.codes.get(fields.get("code"), lambda _: False)(fields),
        }[grant]
        if not is_good:
            return as_json(400, {"error": "invalid_grant"})
        self.refresh_tokens.discard(fields.get("refresh_token"))
        self.refresh_tokens.add(refresh := secrets.token_hex(16))
        tokens = {"access_token": self.api.issue(), "refresh_token": refresh}
        return as_json(200, tokens | {"token_type": "bearer", "expires_in": 20})


def login_at(server, path="/token", **more):
    return {"url": server.url + path, "user": "ann", "field": "password", **more}
