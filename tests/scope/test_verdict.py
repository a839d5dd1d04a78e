import pytest

from prelude.scope import Refused, Scope, draft_entry, judge_tunnel, parse_url
from tests.scope.asking import EVERYTHING, allowed, code, scope_of, verdict

SHOP = "https://shop.example"


def test_an_empty_scope_allows_nothing() -> None:
    assert code(Scope.empty(), SHOP) == code(scope_of(egress_allowlist=[]), SHOP) == "out-of-scope"
    assert isinstance(judge_tunnel(Scope.empty(), "shop.example", 443), Refused)
    assert code(scope_of(SHOP), SHOP) == "allowed"


def test_without_a_file_the_targets_origin_can_only_be_read() -> None:
    scope = Scope.read_only(parse_url("http://[::1]:8000/docs"))
    assert code(scope, "http://[::1]:8000/other") == "allowed"
    assert code(scope, "POST http://[::1]:8000/docs") == "method"
    assert code(scope, "http://[::1]:8001/docs") == "out-of-scope"


@pytest.mark.parametrize(
    ("entry", "inside", "outside"),
    [
        ("a.example", "http://a.example https://a.example", "http://a.example:22 http://b.a.example"),
        ("a.example:81", "http://a.example:81 https://a.example:81", "http://a.example tcp://a.example:81"),
        ("https://a.example", "https://a.example/x", "http://a.example http://a.example:443"),
        ("*.a.example", "http://b.a.example http://c.b.a.example", "http://a.example http://ba.example"),
        ("*.a.example", "https://b.a.example", "http://b.a.example.test http://b.a.example:8080"),
        (
            "a.example/v2",
            "http://a.example/v2 http://a.example/v2/x",
            "http://a.example/v22 http://a.example",
        ),
        ("a.example/v2/", "http://a.example/%762/?x", "http://a.example/v2 http://a.example/V2/"),
        ("a.example/v2/*", "http://a.example/v2/x/y", "http://a.example/v2;x/y http://a.example/?/v2/"),
        ("a.example/v2*", "http://a.example/v22", "http://a.example/v"),
        ("a.example/café", "http://a.example/caf%C3%A9", "http://a.example/cafe"),
        ("bücher.example", "http://xn--bcher-kva.example", "http://bucher.example"),
        ("10.0.0.0/28", "http://10.0.0.15", "http://10.0.0.16 http://10.0.0.1:81 http://10.0.0.1.a.example"),
        ("10.0.0.0/28:81", "http://10.0.0.1:81", "http://10.0.0.1"),
        ("fd12::/64", "http://[FD12:0::9]", "http://[fd12:1::9]"),
        ("::1", "http://[::1]", "http://localhost http://127.0.0.1"),
        ("http://10.0.0.1/24/", "http://10.0.0.1/24/x", "http://10.0.0.2"),
    ],
)
def test_an_entry_covers_what_it_names_and_no_more(entry: str, inside: str, outside: str) -> None:
    scope = scope_of(entry)
    assert {code(scope, url) for url in inside.split()} == {"allowed"}
    assert {code(scope, url) for url in outside.split()} == {"out-of-scope"}


@pytest.mark.parametrize(
    ("types", "methods"),
    [
        ([], ""),
        (["load", "security-check"], ""),
        (["functional"], "POST PUT PATCH"),
        (["destructive"], "DELETE TRACE PURGE get"),
        (EVERYTHING, "POST PUT PATCH DELETE TRACE PURGE get"),
    ],
)
def test_each_test_type_adds_its_own_methods_only(types: list[str], methods: str) -> None:
    scope = scope_of({"host": SHOP, "allowed": types})
    tried = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", "TRACE", "PURGE", "get", "CONNECT"]
    passed = [method for method in tried if code(scope, f"{method} {SHOP}") == "allowed"]
    assert passed == ["GET", "HEAD", "OPTIONS", *methods.split()]
    assert [method for method in passed if allowed(scope, f"{method} {SHOP}").writes] == methods.split()


def test_a_websocket_is_more_than_reading() -> None:
    assert code(scope_of(SHOP), SHOP, websocket=True) == "method"
    assert allowed(scope_of({"host": SHOP, "allowed": ["functional"]}), SHOP, websocket=True).writes


@pytest.mark.parametrize(
    ("query", "overrides"),
    [
        *(("", (value,)) for value in ("DELETE", " delete ", "PUT, DELETE")),
        ("", ("PUT", "DELETE")),
        *((query, ()) for query in ("_method=DELETE", "a=1;%5Fmethod=d%65lete", ".method=DELETE")),
        ("_method=PUT&_METHOD[]=DELETE", ()),
    ],
)
def test_an_override_counts_as_the_method_it_names(query: str, overrides: tuple[str, ...]) -> None:
    line = f"POST {SHOP}/?{query}"
    assert code(scope_of({"host": SHOP, "allowed": ["functional"]}), line, overrides=overrides) == "method"
    assert code(scope_of({"host": SHOP, "allowed": EVERYTHING}), line, overrides=overrides) == "allowed"


def test_an_override_never_makes_a_request_milder() -> None:
    assert code(scope_of(SHOP), f"POST {SHOP}", overrides=("GET",)) == "method"
    assert code(scope_of(SHOP), f"{SHOP}/?payment_method=card&_method=", overrides=("head",)) == "allowed"


def test_the_most_specific_entry_decides_whatever_the_order() -> None:
    hosts = ["*.shop.example", "*.eu.shop.example", "a.eu.shop.example", "a.eu.shop.example:443"]
    hosts += ["https://a.eu.shop.example", "a.eu.shop.example/v*", "a.eu.shop.example/v"]
    url = parse_url("https://a.eu.shop.example/v/x")
    for count in range(1, len(hosts) + 1):
        for scope in (scope_of(*hosts[:count]), scope_of(*reversed(hosts[:count]))):
            entry = allowed(scope, str(url)).entry
            assert entry is scope.entry_for(url)
            assert entry is not None and entry.host == hosts[count - 1]


def test_a_smaller_range_is_more_specific() -> None:
    scope = scope_of({"host": "10.0.0.0/8", "allowed": ["functional"]}, "10.1.0.0/16")
    assert [code(scope, f"POST http://10.{n}.0.1") for n in (1, 2)] == ["method", "allowed"]


@pytest.mark.parametrize("path", ["/billing/x", "/Billing/x", "/billing;v=1/x", "/billing"])
def test_respelling_a_path_does_not_escape_a_stricter_entry(path: str) -> None:
    scope = scope_of({"host": SHOP, "allowed": ["functional"]}, f"{SHOP}/billing/")
    assert code(scope, f"POST {SHOP}{path}") == "method"
    assert code(scope, f"{SHOP}{path}") == code(scope, f"POST {SHOP}/billings") == "allowed"


def test_respelling_a_path_does_not_win_a_laxer_entry() -> None:
    scope = scope_of(SHOP, {"host": f"{SHOP}/sandbox/", "allowed": ["functional"]})
    assert code(scope, f"POST {SHOP}/Sandbox/x") == "method"
    assert code(scope, f"POST {SHOP}/sandbox/x") == "allowed"


@pytest.mark.parametrize(
    "path",
    [
        *("/admin", "/admin/", "/admin/x", "/ADMIN/x", "/%61dmin/x", "/admin;a=b/x", "/admin./x"),
        *("/admin%20/x", "/admin?x", "/%EF%BD%81dmin"),
    ],
)
def test_an_exclusion_covers_every_spelling_of_its_path_on_every_port(path: str) -> None:
    scope = scope_of(SHOP, "shop.example:81", exclude=["shop.example/admin/*"])
    assert code(scope, SHOP + path) == code(scope, f"http://shop.example:81{path}") == "excluded"
    assert code(scope, f"{SHOP}/administrator") == code(scope, f"{SHOP}/x/admin") == "allowed"


def test_an_exclusion_keeps_to_a_scheme_and_a_port_that_it_gives() -> None:
    scope = scope_of(
        "a.example", "a.example:81", "a.example:82", exclude=["http://a.example", "a.example:81"]
    )
    assert code(scope, "http://a.example:82") == code(scope, "https://a.example:81") == "excluded"
    assert code(scope, "https://a.example:82") == "allowed"


def test_an_exclusion_can_have_a_wildcard_inside_its_path() -> None:
    scope = scope_of(SHOP, exclude=["shop.example/users/*/delete", "shop.example/a[]"])
    assert code(scope, f"{SHOP}/users/7/Delete/") == code(scope, f"{SHOP}/a[]") == "excluded"
    assert code(scope, f"{SHOP}/users/7/deleted") == code(scope, f"{SHOP}/x") == "allowed"


@pytest.mark.parametrize(
    "path",
    [
        *("/v2/../admin", "/v2/%2e%2E/admin", "/v2/..;/admin", "/v2/./x", "/v2/..%20/admin", "/v2//x"),
        *("/v2/a%2Fb", "/v2/a%5cb", "/v2/a\\b", "/v2/%252e%252e/admin", "/v2/%u002e", "/v2/;x/y"),
        *("/v2/%c0%ae%c0%ae/admin", "/v2/a%00", "/v2/a%EF%BC%8Fb", "/v2/%E2%80%A5/admin", "/v2/é"),
    ],
)
def test_an_ambiguous_path_is_refused_only_where_a_path_rule_applies(path: str) -> None:
    assert code(scope_of(f"{SHOP}/v2/"), SHOP + path) == "ambiguous-path"
    assert code(scope_of(SHOP, exclude=["shop.example/admin"]), SHOP + path) == "ambiguous-path"
    assert code(scope_of(SHOP, exclude=["other.example/admin"]), SHOP + path) == "allowed"


def test_odd_but_unambiguous_paths_pass_a_path_rule() -> None:
    scope = scope_of(f"{SHOP}/v2/")
    for path in ("/v2/100%25", "/v2/.well-known/a..b", "/v2/x?next=../%2f", "/v2/;jsessionid=1"):
        assert code(scope, SHOP + path) == "allowed"


def test_the_egress_allowlist_only_reads_even_under_a_wider_target() -> None:
    scope = scope_of({"host": "*.shop.example", "allowed": EVERYTHING}, egress_allowlist=["cdn.shop.example"])
    assert allowed(scope, "https://cdn.shop.example").entry is None
    assert code(scope, "POST https://cdn.shop.example") == "method"
    assert code(scope, "POST https://app.shop.example") == "allowed"


def test_any_matching_entry_marks_a_write_as_production() -> None:
    scope = scope_of(
        {"host": "*.shop.example", "envs": [" Production"]},
        {"host": "app.shop.example", "allowed": EVERYTHING},
        {"host": "tcp://db.shop.example:443", "allowed": EVERYTHING},
        {"host": "test.example", "envs": ["preprod"], "allowed": EVERYTHING},
        limits={"load": {"max_rps": 500}},
    )
    assert allowed(scope, "POST https://app.shop.example").production
    assert allowed(scope, "CONNECT tcp://db.shop.example:443").production
    assert allowed(scope, "https://app.shop.example", load_for=0).production
    assert not allowed(scope, "https://app.shop.example").production
    assert not allowed(scope, "POST https://test.example").production


def test_a_raw_connection_needs_a_tcp_target_that_is_destructive() -> None:
    line = "CONNECT tcp://db.example:5432"
    assert code(scope_of({"host": "db.example:5432", "allowed": EVERYTHING}), line) == "out-of-scope"
    assert code(scope_of({"host": "tcp://db.example:5432", "allowed": ["functional"]}), line) == "method"
    assert allowed(scope_of({"host": "tcp://db.example:5432", "allowed": ["destructive"]}), line).writes


def test_a_path_exclusion_refuses_a_raw_connection_that_could_carry_it() -> None:
    target, line = {"host": "tcp://a.example:81", "allowed": EVERYTHING}, "CONNECT tcp://a.example:81"
    assert code(scope_of(target, exclude=["https://a.example/admin"]), line) == "excluded"
    assert code(scope_of(target, exclude=["https://a.example:443/admin"]), line) == "allowed"


def test_a_wide_tcp_target_is_no_way_around_a_closer_entry() -> None:
    scope = scope_of({"host": "tcp://*.shop.example:443", "allowed": EVERYTHING}, "www.shop.example")
    assert judge_tunnel(scope, "www.shop.example", 443) == "inspected"
    assert code(scope, "CONNECT tcp://www.shop.example:443") == "out-of-scope"
    assert code(scope, "CONNECT tcp://app.shop.example:443") == "allowed"


@pytest.mark.parametrize(
    ("host", "port", "expected"),
    [
        ("app.shop.example", 443, "inspected"),
        ("docs.example", 443, "inspected"),
        ("sso.example", 8443, "inspected"),
        ("db.example", 5432, "raw"),
        ("app.shop.example", 22, "out-of-scope"),
        ("pay.shop.example", 443, "excluded"),
    ],
)
def test_a_tunnel_opens_only_where_something_could_be_allowed(host: str, port: int, expected: str) -> None:
    scope = scope_of(
        *("*.shop.example", "docs.example/v2/", "tcp://db.example:5432"),
        exclude=["pay.shop.example", "app.shop.example/admin"],
        credentials=[{"name": "A", "login": {"url": "https://sso.example:8443/in", "field": "password"}}],
    )
    answer = judge_tunnel(scope, host, port)
    assert (answer.code if isinstance(answer, Refused) else answer) == expected


def test_a_refusal_shows_the_entry_that_would_allow_the_request() -> None:
    url = parse_url("http://[::1]:3000/x?token=secret")
    answer = verdict(Scope.empty(), str(url))
    assert isinstance(answer, Refused)
    assert '{"host": "http://[::1]:3000"}' in answer.reason and "secret" not in answer.reason
    drafted = scope_of(draft_entry(url))
    assert (code(drafted, str(url)), code(drafted, f"POST {url}")) == ("allowed", "method")


def test_a_changed_copy_is_judged_by_its_own_entries() -> None:
    scope = scope_of(SHOP, packages=["pypi:faker"])
    assert code(scope, SHOP) == "allowed"
    assert code(scope.model_copy(update={"exclude": (SHOP,)}), SHOP) == "excluded"


@pytest.mark.parametrize(
    ("label", "is_production"),
    [
        *((label, True) for label in ("prod.", "ＰＲＯＤ", "prod-eu", "eu_prod2", "staging, Production")),
        *(
            (label, True)
            for label in ("live", "PRD", "prd-eu1", "euLive", "ProdUS", "Producción", "生产环境")
        ),
        *((label, False) for label in ("delivery", "non-live", "preProd", "nonprd", "预生产", "proxy")),
        *((label, False) for label in ("non-prod", "Pre-Production", "product-demo", "staging")),
    ],
)
def test_production_is_known_however_it_is_typed(label: str, is_production: bool) -> None:
    scope = scope_of({"host": "shop.example", "envs": [label], "allowed": ["functional"]})
    assert allowed(scope, "POST https://shop.example").production == is_production


@pytest.mark.parametrize(
    "body",
    [
        "token=1&_method=METHOD",
        "%5Fmethod=METHOD&a=b",
        '{"a": 1, "_method": "METHOD"}',
        '--x\r\nContent-Disposition: form-data; name="_method"\r\n\r\nMETHOD\r\n--x--\r\n',
    ],
)
def test_a_method_field_in_a_body_counts_as_the_method_that_it_names(body: str) -> None:
    scope = scope_of({"host": "shop.example", "allowed": ["functional"]})
    assert (
        code(scope, "POST https://shop.example", body=body.replace("METHOD", "delete").encode()) == "method"
    )
    assert code(scope, "POST https://shop.example", body=body.replace("METHOD", "put").encode()) == "allowed"
    other_field = body.replace("method", "payment_method").replace("METHOD", "card")
    assert code(scope, "POST https://shop.example", body=other_field.encode()) == "allowed"
