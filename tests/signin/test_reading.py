"""What a target says is hostile, and reading it never fails."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prelude.scope import Login, parse_url
from prelude.signin.cookies import Cookie, Jar, set_cookies
from prelude.signin.forms import find_form
from prelude.signin.spec import read_spec
from prelude.signin.tokens import access_token, lifetime

URL = parse_url("https://app.shop.example/account/login")
LOGIN = Login(url=str(URL), field="password")
KEYS = st.sampled_from(
    [
        *("paths", "/login", "post", "get", "requestBody", "content", "application/json", "schema", "$ref"),
        *("components", "securitySchemes", "security", "type", "in", "name", "token", "expires_in"),
    ]
)
DOCUMENTS = st.recursive(
    st.none() | st.floats() | st.text(max_size=20) | st.sampled_from(["#/paths", "apiKey", "header"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(st.dictionaries(KEYS, DOCUMENTS))
def test_any_document_gives_only_what_can_be_sent(document):
    hints = read_spec(json.dumps({"openapi": "3.1.0"} | document).encode(), LOGIN)
    assert all(way.header.isascii() and way.header.isprintable() for way in (hints.ways if hints else ()))
    if token := access_token(document, [], None):
        assert token.value.isascii() and token.value.isprintable()
        assert (lifetime(token.value, document, 0) or 1) > 0


@pytest.mark.parametrize(
    ("header", "ways"), [("X-Key", 1), ("Host", 0), ("Referer", 0), ("X-Original-URL", 0)]
)
def test_a_spec_cannot_have_a_token_steer_a_request(header, ways):
    schemes = {"key": {"type": "apiKey", "in": "header", "name": header}}
    spec = json.dumps({"openapi": "3.0.0", "components": {"securitySchemes": schemes}}).encode()
    assert len(read_spec(spec, LOGIN).ways) == ways


@given(st.lists(st.sampled_from([*'=; \r\n"', "a", "Domain", "Max-Age", "Expires", "9" * 400, "example"])))
def test_any_cookie_that_is_kept_is_one_cookie(pieces):
    jar = Jar(set_cookies(URL, [(b"Set-Cookie", "".join(pieces).encode())], 0))
    assert not any(set(each.name + each.value) & set(";\r\n") for each in jar)


@pytest.mark.parametrize(
    ("attributes", "sent"),
    [
        ("", False),
        ("; Path=/", True),
        ("; Path=/ord", False),
        ("; Path=/; Max-Age=0", False),
        ("; Path=/; Expires=Thu, 01 Jan 1970 00:00:00 GMT", False),
        ("; path=/; domain=.SHOP.example", True),
        ("; Path=/; Domain=other.example", False),
    ],
)
def test_a_cookie_goes_where_a_browser_would_send_it(attributes, sent):
    jar = Jar(set_cookies(URL, [(b"Set-Cookie", f"a=b{attributes}".encode())], 100))
    assert bool(jar.sent_to(parse_url("https://app.shop.example/orders"), 100)) == sent


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("sessionid", "k3j4h5g6f7", True),
        ("auth_role", "customer", False),
        ("session_user", "ann@shop.example", False),
        ("csrftoken", "k3j4h5g6f7k3j4h5g6f7", False),
    ],
)
def test_only_a_cookie_that_may_let_one_in_is_hidden(name, value, secret):
    assert Cookie(name=name, value=value, httpOnly=True).is_secret == secret


@given(st.lists(st.sampled_from([*"<>=\"' /", "form", "input", "name", "password", "type", "hidden"])))
def test_a_form_is_found_after_any_markup(pieces):
    page = "".join(pieces) + "></form><FORM><input NAME='email' type=email><input name=password></form>"
    assert find_form(page, "password") is not None
