import json
from pathlib import Path
from typing import Any

import pytest

from prelude.errors import UsageError
from prelude.scope_import import Imported, import_scope
from tests.scope.asking import code

SAMPLES = Path(__file__).parent / "samples"
FORMATS = ["hosts.txt", "burp.json", "hackerone.csv"]
HEADER = "identifier,asset_type,instruction,eligible_for_submission\n"
WILDCARD = {"host": r"^.*\.a\.example$"}


def hosts(imported: Imported) -> list[str]:
    return [target.host for target in imported.scope.targets]


def text(content: str) -> Imported:
    return import_scope(content.encode(), "file")


def burp(*include: dict[str, Any], **keys: Any) -> Imported:
    return text(json.dumps({"target": {"scope": {"include": include, **keys}}}))


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_a_read_only_scope_with_its_exclusions(name: str) -> None:
    imported = import_scope((SAMPLES / name).read_bytes(), name)
    assert code(imported.scope, "https://app.store.example/") == "allowed"
    assert code(imported.scope, "POST https://app.store.example/") == "method"
    assert code(imported.scope, "https://billing.store.example/") == "excluded"
    assert any("left out" in note for note in imported.notes)


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_that_was_not_written_for_these_tests_keeps_its_exclusion(inputs: Path, name: str) -> None:
    imported = import_scope((inputs / "scopes" / name).read_bytes(), name)
    assert code(imported.scope, "https://app.shop.example/") == "allowed"
    assert code(imported.scope, "https://pay.shop.example/") == "excluded"


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("newline", [b"\r\n", b"\r"])
def test_a_file_saved_on_another_system_and_renamed_reads_the_same(name: str, newline: bytes) -> None:
    data = (SAMPLES / name).read_bytes()
    assert import_scope(b"\xef\xbb\xbf" + data.replace(b"\n", newline), "file") == import_scope(data, name)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("192.0.2.92-94", ["192.0.2.92/31", "192.0.2.94"]),
        ("192.0.2.0 – 192.0.3.255", ["192.0.2.0/23"]),
        ("m.example.(fr|de)", ["m.example.fr", "m.example.de"]),
        ("{a,b}.example", ["a.example", "b.example"]),
        ("a.example, b.example;c.example  # ours", ["a.example", "b.example", "c.example"]),
        ("https://a.example/x,y,b.example", ["https://a.example/x,y", "b.example"]),
        ('"a.example"\nA.example.', ["a.example"]),
        ("exclusive.example\nexcluded.example", ["exclusive.example", "excluded.example"]),
    ],
)
def test_an_inclusion_is_spelled_out_exactly(line: str, expected: list[str]) -> None:
    imported = text(line)
    assert (hosts(imported), imported.notes) == (expected, ())


@pytest.mark.parametrize(
    "line",
    [
        *("https://*-prod.a.example", "support.example.*", "*.com", "a.example/?page=1", "a.example/*/x"),
        *("com.example.app", "Hardware", "the shop at b.example", "192.0.2.9-3", "\x1b[2J"),
    ],
)
def test_an_inclusion_that_cannot_be_expressed_is_listed_and_not_widened(line: str) -> None:
    imported = text(f"kept.example\n{line}")
    assert hosts(imported) == ["kept.example"]
    assert [note.startswith("line 2") and note.isprintable() for note in imported.notes] == [True]


@pytest.mark.parametrize(
    ("lines", "url"),
    [
        ("! pay.a.example", "https://pay.a.example"),
        ("-pay.a.example", "https://pay.a.example"),
        ("!https://pay.a.example", "http://pay.a.example"),
        ("!.pay.a.example", "https://x.pay.a.example"),
        ("!*-prod.eu.a.example", "https://db-prod.eu.a.example"),
        ("!api.*.eu.a.example", "https://api.x.eu.a.example"),
        ("!pay.a.example/go?to=https://b.example", "https://pay.a.example/go?to=https://b.example"),
        ("!pay.a.example/x/../y", "https://pay.a.example/y"),
        ("!https://x.a.example/,pay.a.example", "https://pay.a.example"),
        ("!(pay|id).a.example", "https://id.a.example"),
        ("!The payment page (pay.a.example).", "https://pay.a.example"),
        ("!*/logout", "https://x.a.example/logout"),
        ("!10.0.0.5-9", "http://10.0.0.9"),
        ("pay.a.example  # out of scope", "https://pay.a.example"),
        ("# Out of scope, see policy.html\npay.a.example", "https://pay.a.example"),
        ("Excluded: id.a.example\npay.a.example", "https://pay.a.example"),
    ],
)
def test_an_exclusion_is_never_narrowed_or_dropped(lines: str, url: str) -> None:
    scope = text(f"*.a.example\n10.0.0.1\n{lines}\nIn scope:\nlater.example").scope
    assert code(scope, url) == "excluded"
    assert code(scope, "https://www.a.example") == code(scope, "https://later.example") == "allowed"


def test_a_widened_or_hostless_exclusion_is_listed() -> None:
    widened, prose = text("a.example\n!*-prod.b.example\n!Any third party").notes
    assert "widened to exclude *.b.example" in widened and "names no host" in prose


@pytest.mark.parametrize("separator", [",", ";", "\t", ", "])
def test_a_csv_is_read_by_its_header(separator: str) -> None:
    rows = [
        ["Scope of the shop"],
        ["Eligible for submission", "Asset Type", "Identifier", "Instruction"],
        ["TRUE", "Wildcard", "*.a.example", '"No load,\nplease"'],
        ["", "", "", ""],
        ["true", "SOURCE_CODE", "https://git.example/shop", ""],
        ["No", "OTHER", "pay.a.example and its app", ""],
    ]
    imported = text("\n".join(separator.join(row) for row in rows))
    assert (hosts(imported), imported.scope.exclude) == (["*.a.example"], ("pay.a.example",))
    assert imported.notes[0].startswith("line 3") and "No load, please" in imported.notes[0]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"host": r"^(.*\.)?b\.example$"}, ["b.example", "*.b.example"]),
        ({"host": r"(^|\.)b\.example$"}, ["b.example", "*.b.example"]),
        ({"host": r"^.+\.b\.example$", "port": "^(81|82)$"}, ["*.b.example:81", "*.b.example:82"]),
        ({"host": r"^\Qb.example\E$", "protocol": "HTTPS", "file": "^/v2/.*"}, ["https://b.example/v2/*"]),
        ({"host": "10.0.0.0/24", "port": 81}, ["10.0.0.0/24:81"]),
        ({"host": "^fd12::1$", "port": "^81$"}, ["[fd12::1]:81"]),
        ({"prefix": "https://b.example/app"}, ["https://b.example/app*"]),
        ({"prefix": "b.example", "include_subdomains": True}, ["b.example", "*.b.example"]),
        ({"host": r"^m\d\.b\.example$"}, []),
        ({"host": r"^(?!pay).*\.b\.example$"}, []),
        ({"host": r"^b\.example$", "file": "^/login$"}, []),
        ({"host": r"^b\.example$", "file": r"^/.*\.js"}, []),
        ({"host": r"^b\.example$", "file": "^/a/.+"}, []),
        ({"host": r"^b\.example$", "port": "^8[0-9]$"}, []),
        ({"host": r"^b\.example$", "enabled": False}, []),
        ({"host": "(" * 400}, []),
        ({"host": "(a|b)" * 40}, []),
        ({"host": ""}, []),
    ],
)
def test_a_burp_inclusion_is_kept_only_as_far_as_it_is_certain(
    rule: dict[str, Any], expected: list[str]
) -> None:
    imported = burp(WILDCARD, rule)
    assert hosts(imported)[1:] == expected
    assert expected or any(note.startswith("include.1") for note in imported.notes)


@pytest.mark.parametrize(
    ("rule", "url"),
    [
        ({"host": r"^m[0-9]+\.eu\.a\.example$"}, "https://m12.eu.a.example"),
        ({"host": r"pay\.eu\.a\.example$"}, "https://prepay.eu.a.example"),
        ({"host": r"^x\.a\.example$|^y\.a\.example$"}, "https://y.a.example"),
        ({"host": r"^x\.a\.example$", "port": "^4.*"}, "https://x.a.example"),
        ({"host": r"^x\.a\.example$", "file": r"^/u/\d+/delete$"}, "https://x.a.example/u/7/delete"),
        ({"host": r"^x\.a\.example$", "file": r"^/go\?to=1"}, "https://x.a.example/go?to=1"),
        ({"host": r"^x\.a\.example$", "file": r"^/(?=a)\w"}, "https://x.a.example/a"),
        ({"file": "logout"}, "https://x.a.example/my/logout.php"),
        ({"prefix": "https://x.a.example/log"}, "https://x.a.example/logout"),
    ],
)
def test_a_burp_exclusion_covers_all_that_its_expression_does(rule: dict[str, Any], url: str) -> None:
    scope = burp(WILDCARD, exclude=[rule]).scope
    assert (code(scope, url), code(scope, "https://www.a.example")) == ("excluded", "allowed")


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", "names no target"),
        (b"Only prose", "not a network target"),
        (b"a.example\n!support.example.*", "line 2.*cannot be expressed"),
        ("a.example".encode("utf-16"), "UTF-8"),
        ("a.example".encode("utf-16-le"), "UTF-8"),
        pytest.param(b"#" * 5_000_000, "larger than", id="large"),
        (b'{"target": ', "line 1"),
        (b'{"targets": []}', "not a scope saved by Burp"),
        (b'{"target": {"scope": {"include": [{"host": "a"}], "Exclude": []}}}', "Exclude"),
        (b'{"target": {"scope": {"exclude": [{"host": "pay"}]}}}', "exclude.0.*cannot be expressed"),
        (b"identifier,asset_type\na.example,URL", "eligible_for_submission"),
        (f"{HEADER}a.example,URL,,maybe".encode(), "line 2.*true or false"),
        (f"{HEADER}a.example,URL,,".encode(), "line 2.*true or false"),
        (f"{HEADER}a.example,URL,x,true,false".encode(), "line 2.*5 cells"),
        (f'{HEADER}a.example,URL,"open,true\nb.example,URL,,false'.encode(), "line 2.*quotes"),
    ],
)
def test_a_file_that_cannot_be_read_safely_gets_a_message(data: bytes, expected: str) -> None:
    with pytest.raises(UsageError, match=expected):
        import_scope(data, "file")


def test_the_id_of_an_app_is_left_out_whatever_its_country() -> None:
    kept = ["store.example", "de.store.com", "fr.store.de", "qa.store.corp", "https://be.store.mobile"]
    ids = ["com.store.app", "de.store.android", "ch.store.mobile", "uk.co.store.client", "io.store.beta"]
    imported = text("\n".join(kept + ids))
    assert hosts(imported) == kept
    assert ["id of an app" in note for note in imported.notes] == [True] * len(ids)


@pytest.mark.parametrize(
    ("target", "exclusion", "is_covered"),
    [
        ("app.a.example", "*.a.example", True),
        ("*.eu.a.example", "*.a.example", True),
        ("a.example/admin/users", "a.example/admin", True),
        ("10.0.0.0/25", "10.0.0.0/24", True),
        ("10.0.0.0/24", "10.0.0.0/25", False),
        ("10.0.0.0/24", "10.0.0.0", False),
        ("a.example", "*.a.example", False),
        ("a.example", "a.example/admin", False),
        ("a.example", "a.example:8443", False),
        ("a.example", "a.example?do=logout", False),
    ],
)
def test_a_target_that_an_exclusion_covers_is_pointed_out(
    target: str, exclusion: str, is_covered: bool
) -> None:
    notes = text(f"{target}\n!{exclusion}").notes
    assert [f"the exclusion {exclusion} covers {target}" in note for note in notes] == [True] * is_covered


@pytest.mark.parametrize("content", ['[{"name": "Store"}]', '{"programs": []}', '["a.example"]'])
def test_other_json_is_told_the_formats_that_are_read(content: str) -> None:
    with pytest.raises(UsageError, match=r"Burp Suite.*HackerOne CSV.*list of hosts"):
        text(content)
    with pytest.raises(UsageError, match=r"target: Input should be an object$"):
        text('{"target": []}')


@pytest.mark.parametrize("host", [r"^api\.a\.example/graphql$", r"^https://api\.a\.example\/graphql$"])
def test_a_path_in_a_burp_host_is_read_as_a_path(host: str) -> None:
    rule = {"host": host, "protocol": "https", "port": "^443$", "file": "^/.*"}
    assert hosts(burp(rule)) == ["https://api.a.example/graphql"]
    scope = burp(WILDCARD, exclude=[rule]).scope
    verdicts = [code(scope, f"https://api.a.example/{path}") for path in ("graphql", "rest")]
    assert verdicts == ["excluded", "allowed"]


def test_an_imported_exclusion_keeps_its_query_and_a_shared_domain_is_left_out() -> None:
    imported = text("a.example\n*.github.io\n!a.example/u/{id}?do=delete")
    assert (hosts(imported), imported.scope.exclude) == (["a.example"], ("a.example/u/{id}?do=delete",))
    assert "other people's sites" in imported.notes[0]
