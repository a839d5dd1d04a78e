"""Signs in with a password, at a form or a JSON endpoint, with a one-time code where the scope has one."""

import asyncio
import contextlib
import json
import re
import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from urllib.parse import urlencode

import pyotp

from prelude.egress.credentials import spellings
from prelude.errors import UsageError
from prelude.scope import BadUrl, Credential, Login, Url, parse_url
from prelude.signin import spec
from prelude.signin.attempts import Attempts, SignInFailed
from prelude.signin.client import Client, Reply
from prelude.signin.cookies import Cookie
from prelude.signin.forms import Form, find_form
from prelude.signin.grant import NO_TOKEN, Grant, Way, ways_to_send
from prelude.signin.tokens import Token, access_token, find_tokens, lifetime, says_no, values_in

MAX_SPEC_BYTES = 8 * 1024 * 1024

_MEDIA_TYPES = {"json": "application/json", "form": "application/x-www-form-urlencoded"}
_MISREAD = re.compile(r"answered (?:40[0345]|415|422|500)")
_LOG_OUT = re.compile(r"""=["'][^"'<>]{0,200}(?:log|sign)[-_]?(?:out|off)\b""", re.IGNORECASE)
_SAYS_WHY = re.compile(r"(?:^|\.)(?:detail|message|msg|error\w*|non_field_errors)(?:\.\d)?$")


@dataclass(frozen=True)
class Shape:
    """How the password is posted."""

    format: str
    user_field: str


class PasswordLogin:
    def __init__(
        self,
        credential: Credential,
        password: str,
        environ: Mapping[str, str],
        gates: Sequence[dict[str, str]],
    ) -> None:
        """Each of `gates` is a header that a gate in front of the site may want."""
        assert credential.login
        self._send, self._login, self._password = credential.send, credential.login, password
        self._gates = gates
        self.specs: Sequence[bytes | str] = ()
        """The user's own, each as its content or its URL."""
        self._totp = read_totp(totp.secret, environ) if (totp := self._login.totp) else None
        self._last_code = ""
        self._page = parse_url(self._login.page or self._login.url)
        self._hints: spec.Hints | None = None
        self._shape: Shape | None = None
        self.has_form = self._gives_cookies = False

    async def sign_in(self, client: Client, attempts: Attempts) -> Grant:
        form = await self._read_form(client)
        failure = None
        for shape in [self._shape] if self._shape else await self._shapes(client, form):
            before = set(client.jar)
            try:
                reply = await self._post_password(client, shape, form)
                grant = await self._read_grant(client, reply, before)
            except SignInFailed as error:
                if error.kind == "outage":
                    raise
                attempts.refused()
                # Of two refusals, that of the body which it could read says more.
                is_misread = bool(_MISREAD.match(str(error)))
                failure = failure if failure and is_misread else error
                if attempts.are_spent or not is_misread:
                    break
            else:
                self._shape = shape
                return grant
        assert failure
        raise failure

    async def _read_form(self, client: Client) -> Form | None:
        if self._shape and not (self.has_form or self._login.page or self._gives_cookies):
            return None
        reply = await client.follow(await client.get(self._page))
        for headers in self._gates if reply.status in (401, 403) else ():
            client.headers = headers
            if self._form_in(behind := await client.follow(await client.get(self._page))):
                reply, self._gates = behind, [headers]
                break
            client.headers = {}
        form = self._form_in(reply)
        # The form may stand on the first page, and post to a URL that shows nothing.
        root = replace(self._page, target="/")
        if not (form or self._shape or self._login.page or self._login.format) and client.may_read(root):
            with contextlib.suppress(SignInFailed):
                if form := self._form_in(first := await client.follow(await client.get(root))):
                    self._page = first.url
        self.has_form, self._gives_cookies = form is not None, any(client.jar)
        return form

    def _form_in(self, reply: Reply) -> Form | None:
        return find_form(reply.page, self._login.field) if reply.status == 200 else None

    async def _shapes(self, client: Client, form: Form | None) -> list[Shape]:
        """At most two, since each may count as a failed login."""
        login = self._login
        hints = spec.Hints() if form else await self._read_spec(client)
        known = login.format or hints.format or ("json" if "." in login.field and not form else None)
        formats = [known] if known else ["form", "json"] if form else ["json", "form"]
        field = login.user_field or (form and form.user_field)
        if not field and login.user:
            names = hints.fields or await self._names_asked_for(client, formats[0])
            name = spec.user_field_among(names, login.user) or ("email" if "@" in login.user else "username")
            field = re.sub(r"\w+(?=\]?$)", name, login.field)
        return [Shape(each, field or "") for each in formats]

    async def _read_spec(self, client: Client) -> spec.Hints:
        usual = [self._login.place.origin + path for path in spec.USUAL_PLACES]
        for source in [*self.specs, *usual] if self._hints is None else ():
            with contextlib.suppress(SignInFailed, BadUrl):
                if isinstance(source, str):
                    if not client.may_read(url := parse_url(source)):
                        continue
                    source = (await client.get(url, "application/json, */*;q=0.8", MAX_SPEC_BYTES)).body
                if hints := await asyncio.to_thread(spec.read_spec, source[:MAX_SPEC_BYTES], self._login):
                    self._hints = hints
                    break
        self._hints = self._hints or spec.Hints()
        return self._hints

    async def _names_asked_for(self, client: Client, format: str) -> list[str]:
        """A request that names no account can lock none, and its refusal often lists the fields."""
        reply = await _post(client, self._login.place, format, {})
        quoted = re.findall(rb'"(\w{4,20})(?:"| (?:must|should|is required))', reply.body[:10_000])
        return [each.decode() for each in quoted] if reply.status in (400, 422) else []

    async def _post_password(self, client: Client, shape: Shape, form: Form | None) -> Reply:
        login, totp = self._login, self._login.totp
        fields: dict[str, object] = {**(form.fields if form else {})}
        if self._hints and "grant_type" in self._hints.fields:
            fields["grant_type"] = "password"
        fields |= {**login.fields, **({shape.user_field: login.user} if login.user else {})}
        fields[login.field] = self._password
        if totp and not totp.url:
            fields[totp.field] = await self._code()
        reply = await _post(client, login.place, shape.format, fields)
        # Some ask for the code with a 401.
        if not (totp and totp.url and reply.status in (401, 403) and find_tokens(reply.document)):
            self._require_accepted(reply)
        if totp and totp.url:
            reply = await self._post_code(client, parse_url(totp.url), totp.field, shape.format, reply)
            self._require_accepted(reply, totp.field)
        return reply

    async def _post_code(self, client: Client, url: Url, field: str, format: str, first: Reply) -> Reply:
        form = find_form((await client.follow(first)).page, field)
        carried = {each.name: each.value for each in find_tokens(first.document)}
        fields = {**(form.fields if form else carried), field: await self._code()}
        return await _post(client, url, format, fields)

    async def _code(self) -> str:
        """A server takes each code only once."""
        assert self._totp
        while (code := self._totp.now()) == self._last_code:
            await asyncio.sleep(1)
        self._last_code = code
        return code

    def _require_accepted(self, reply: Reply, field: str | None = None) -> None:
        if said := refusal(reply, self._login, field):
            for spelling in sorted({self._password, *spellings(self._password)}, key=len, reverse=True):
                said = said.replace(spelling, "...")
            raise SignInFailed(said)

    async def _read_grant(self, client: Client, reply: Reply, before: set[Cookie]) -> Grant:
        token = access_token(reply.document, reply.head.headers, self._send.token)
        last = reply if token else await client.follow(reply)
        if last.url.path == self._page.path and self._form_in(last):
            raise SignInFailed("led back to the form")
        if self._send.token and not token:
            raise SignInFailed(f'answered {reply.status} with nothing at "{self._send.token}"')
        has_cookies = any(each.is_live(time.time()) for each in client.jar)
        if not (token or set(client.jar) - before or (has_cookies and reply.destination)):
            raise SignInFailed(f"answered {reply.status} with neither a token nor a cookie")
        # Signing in changes the CSRF token of the pages.
        if client.csrf and not last.page and client.may_read(root := replace(self._page, target="/")):
            with contextlib.suppress(SignInFailed):
                await client.follow(await client.get(root))
        grant = Grant(jar=client.jar, csrf=client.csrf, headers=client.headers, login_pages=[self._page])
        if not token:
            return replace(
                grant, is_sure=not (reply.destination or reply.page) or await self._shows(client, last)
            )
        told = [*(await self._read_spec(client)).ways, *_ways_in(reply, token)]
        return replace(
            grant,
            token=token.value,
            ways=ways_to_send(self._send, told, or_none=has_cookies),
            lifetime=lifetime(token.value, reply.document, time.time()),
        )

    async def _shows(self, client: Client, landing: Reply) -> bool:
        """Whether the site now takes the user for somebody."""
        if _LOG_OUT.search(landing.page):
            return True
        with contextlib.suppress(SignInFailed):
            if self.has_form and not self._form_in(await client.follow(await client.get(self._page))):
                return True
            if landing.status == 200 and landing.url != self._login.place:
                stranger = await client.get_as(landing.url, None, NO_TOKEN)
                return stranger.status in (401, 403) or bool(stranger.destination or self._form_in(stranger))
        return False


def refusal(reply: Reply, login: Login, field: str | None = None) -> str | None:
    """How the target said no to a sign-in, if it did. `field` is that of a second step."""
    if reply.status >= 400 or reply.status in (307, 308) or says_no(reply.document):
        reasons = (value for path, value in values_in(reply.document) if _SAYS_WHY.search(path))
        reason = next((f' "{each[:2000]}"' for each in reasons if isinstance(each, str)), "")
        return f"answered {reply.status}{reason}"
    is_shown_again = find_form(reply.page, field or login.field) and not reply.destination
    return "gave the form again" if is_shown_again else None


def read_totp(variable: str, environ: Mapping[str, str]) -> pyotp.TOTP:
    value = environ.get(variable, "").strip()
    # A short key is the target's choice, and no cause for a warning here.
    with contextlib.suppress(ValueError, ArithmeticError), warnings.catch_warnings(action="ignore"):
        is_address = value.lower().startswith("otpauth:")
        totp = pyotp.parse_uri(value) if is_address else pyotp.TOTP(re.sub(r"[\s-]", "", value))
        if value and isinstance(totp, pyotp.TOTP) and totp.now():
            return totp
    raise UsageError(
        f"Set {variable} to the key of the one-time codes: its letters, or its otpauth:// address."
    )


def _ways_in(reply: Reply, token: Token) -> list[Way]:
    kinds = (value for path, value in values_in(reply.document) if re.search(r"(?i)token_?type$", path))
    word = token.scheme or next(kinds, "")
    ways = (
        [Way(prefix=word[0].upper() + word[1:])] if re.fullmatch(r"[A-Za-z]{3,10}", word := str(word)) else []
    )
    if token.in_header and spec.may_hold_a_token(token.name):
        ways.insert(0, Way(token.name, token.scheme))
    return ways


async def _post(client: Client, url: Url, format: str, fields: Mapping[str, object]) -> Reply:
    body = json.dumps(_nested(fields)) if format == "json" else urlencode(fields)
    return await client.post(url, {"Content-Type": _MEDIA_TYPES[format]}, body.encode())


def _nested(fields: Mapping[str, object]) -> dict[str, object]:
    """A dotted name, such as `user.password`, is nested."""
    document: dict[str, object] = {}
    for name, value in fields.items():
        holder, (*parents, key) = document, name.split(".")
        for parent in parents:
            inner = holder.get(parent)
            inner = inner if isinstance(inner, dict) else {}
            holder[parent], holder = inner, inner
        holder[key] = value
    return document
