"""Fuzzes the readers of a login's answers: none raises, and what they give can stand in a header.

python tests/fuzz/fuzz_signin.py -max_total_time=600
"""

import atheris
from corpus import fuzz

with atheris.instrument_imports(include=["prelude.signin"]):
    from prelude.scope import Login, parse_url
    from prelude.signin import cookies, forms, spec, tokens

LOGIN = Login(url="https://shop.example/login", field="password")
SEEDS = (
    '{"data": {"access_token": "eyJhIjoxfQ.eyJleHAiOjl9.abcdefghijklmnopq", "expires_in": 20}}',
    "sid=abc; Path=/; Domain=shop.example; Max-Age=5; Expires=Thu, 01 Jan 2030 00:00:00 GMT; HttpOnly",
    '<meta name=csrf-token content="a"><form><input type=hidden name=a value=b><input name=password></form>',
    "openapi: 3.0.0\ncomponents: {securitySchemes: {a: {type: apiKey, in: header, name: X-Key}}}",
)


def check(data: bytes) -> None:
    page, document = data.decode(errors="replace"), tokens.as_document(data)
    forms.find_form(page, "password")
    forms.csrf_in(page)
    tokens.says_no(document)
    sent = [each.value for each in tokens.find_tokens(document, [(b"X-Token", data)])]
    for value in sent:
        tokens.lifetime(value, document, 0)
    jar = cookies.Jar(cookies.set_cookies(parse_url(LOGIN.url), [(b"Set-Cookie", data)], 0))
    hints = spec.read_spec(data, LOGIN) or spec.Hints()
    sent += [*(each.name + each.value for each in jar), *(each.header + each.prefix for each in hints.ways)]
    assert all(each.isascii() and each.isprintable() for each in sent)


if __name__ == "__main__":
    fuzz(check, map(str.encode, SEEDS))
