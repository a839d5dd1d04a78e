"""Fuzzes the scope parser, the URL parser, the verdicts and the importers.

    python tests/fuzz/fuzz_scope.py -max_total_time=600 [CORPUS_FOLDER]

The first byte of an input picks what the rest is. Bad input may raise only the documented error.
"""

import json
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import atheris
from corpus import fuzz

with atheris.instrument_imports(include=["prelude"]):
    from prelude.errors import UsageError
    from prelude.policy import Policy
    from prelude.scope import (
        Allowed,
        BadUrl,
        OverrideFinder,
        Request,
        describe,
        judge,
        judge_tunnel,
        parse_scope,
        parse_url,
    )
    from prelude.scope.overrides import find_overrides
    from prelude.scope.parsing import parse_document
    from prelude.scope_import import import_scope
    from prelude.text import printable

ROOT = Path(__file__).parents[2]
NOW = datetime(2026, 3, 2, 12, tzinfo=UTC)


def scope_file(data: bytes) -> None:
    try:
        scope = parse_scope(data, "scope.json")
    except UsageError as error:
        assert printable(str(error)) == str(error)
        return
    again = parse_scope(scope.model_dump_json(by_alias=True, exclude_defaults=True).encode(), "again")
    assert again.digest == scope.digest
    assert all(printable(line) == line for line in describe(scope))


def every_field(data: bytes) -> None:
    """Puts one text in each field in turn, which mutating whole files seldom gets to."""
    text = data.decode(errors="surrogateescape")
    for document in (
        {"targets": [{"host": text}]},
        {"targets": [{"host": "shop.example", "graphql": text}]},
        {"exclude": [text]},
        {"packages": [text]},
        {"limits": {"timezone": text}},
        {"limits": {"load": {"max_rps": 1, "windows": [text]}}},
        {"limits": {"load": {"max_rps": 1, "max_duration": text}}},
        {"credentials": [{"name": "A", "login": {"url": text, "field": "f"}}]},
        {text: 1},
    ):
        scope_file(json.dumps({"targets": [], **document}).encode())


def entry_and_url(data: bytes) -> None:
    entry, _, text = data.decode(errors="surrogateescape").partition("\n")
    with suppress(BadUrl, UsageError):
        url = parse_url(text)
        assert parse_url(str(url)) == url
        document = {"targets": [{"host": entry, "allowed": ["destructive"]}]}
        included = parse_scope(json.dumps(document).encode(), "included")
        if isinstance(judge(included, Request("GET", url), NOW), Allowed):
            assert judge_tunnel(included, url.host, url.port) in ("raw", "inspected")
        excluded = parse_scope(json.dumps({**document, "exclude": [entry]}).encode(), "excluded")
        assert not isinstance(judge(excluded, Request("GET", url), NOW), Allowed)


def imported_file(data: bytes) -> None:
    with suppress(UsageError):
        imported = import_scope(data, "file")
        assert not any(target.allowed for target in imported.scope.targets)
        assert all(printable(note) == note for note in imported.notes)


def burp_rule(data: bytes) -> None:
    rule = dict(zip(("host", "file", "port"), data.decode(errors="replace").split("\n"), strict=False))
    scope = {"include": [rule, {"host": r"^shop\.example$"}], "exclude": [rule]}
    imported_file(json.dumps({"target": {"scope": scope}}).encode())


def graphql_request(data: bytes) -> None:
    endpoint, _, body = data.partition(b"\n")
    with suppress(BadUrl, UsageError):
        target = {"host": "shop.example", "graphql": endpoint.decode(errors="replace")}
        scope = parse_scope(json.dumps({"targets": [target]}).encode(), "graphql")
        url = f"https://shop.example{scope.targets[0].graphql}"
        for kind in ("application/json", "application/graphql"):
            verdict = judge(scope, Request("POST", parse_url(url), content_type=kind, body=body), NOW)
            assert not (isinstance(verdict, Allowed) and verdict.writes)
        judge(scope, Request("GET", parse_url(f"{url}?{body.decode('latin-1')}")), NOW)


def body_in_pieces(data: bytes) -> None:
    finder = OverrideFinder()
    for at in range(0, len(data), 3):
        finder.feed(data[at : at + 3])
    finder.feed(b"")
    assert bool(finder.named) == bool(find_overrides(data))


def policy_file(data: bytes) -> None:
    with suppress(UsageError):
        policy = parse_document(data, "policy.json", Policy, "{}")
        assert all(printable(line) == line for line in policy.describe())
        policy.judge_host(parse_url("https://a.shop.example"))


CHECKS = (scope_file, every_field, entry_and_url, imported_file, burp_rule, graphql_request)
CHECKS += (body_in_pieces, policy_file)


def check(data: bytes) -> None:
    if data:
        CHECKS[data[0] % len(CHECKS)](data[1:])


def seeds() -> list[bytes]:
    texts = (b"*.shop.example:8443/a/*", b"[fd00::]/64:80", b"Mon-Fri 22:00-06:00", b"pypi:a==1", b"Etc/UTC")
    return [
        *(b"\0" + path.read_bytes() for path in (ROOT / "scope-examples").glob("*.json")),
        *(b"\1" + text for text in texts),
        b"\2*.shop.example/a/b*\nhttps://x.shop.example/a/b%41;c/d?_method=put",
        b"\2tcp://10.0.0.0/8:5432\ntcp://[::ffff:10.0.0.1]:5432",
        *(b"\3" + path.read_bytes() for path in (ROOT / "tests/scope_import/samples").glob("*")),
        b"\4^(.*\\.)?m[0-9]+\\.example$\n^/(a|b)/.*\n^443$",
        b'\5/graphql\n{"query": "query Q($a: [Int] = [1]) { b(c: {d: $a}) { ...F } }", "operationName": "Q"}',
        b'\5/\nquery={a(b:"\\u{1F600}")}&extensions={}',
        b"\1shop.example/u/{id:[0-9]{2}}/:a?/<int:b>?do=del*&x[y]",
        "\3a.example\n# DO NOT TEST\nb.example\n测试范围：\nc.example # ours".encode(),
        b'\6a=1&%5Fmethod[]=put; name="_method"\r\n\r\nx\r\n{"\\u005fmethod": "a"}',
        b'\7{"hosts": ["*.shop.example:443"], "exclude": ["10.0.0.0/8"], "kb": {"review": true}}',
    ]


if __name__ == "__main__":
    fuzz(check, seeds())
