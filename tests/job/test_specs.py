"""What a sandbox gets for a Postman collection or a HAR file."""

import base64
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from prelude.errors import UsageError
from prelude.job import specs
from prelude.job.specs import Specs
from prelude.project.records import Options
from prelude.project.redaction import Redactor
from prelude.scope import Scope, parse_url
from tests.recordings import archive, collection, entry, environment, request, save

TARGET, SECOND = "http://localhost:8000", "http://localhost:9000"
SCOPE = Scope.model_validate({"targets": [{"host": TARGET}, {"host": SECOND}]})


@pytest.fixture
def load(tmp_path):
    def read(*documents, redactor=None):
        return Specs(save(tmp_path, *documents), tmp_path, parse_url(TARGET), SCOPE, redactor or Redactor())

    return read


def written(loaded):
    return json.loads(loaded.files["recorded/target.json"].content)


def operations(loaded):
    paths = written(loaded)["paths"]
    return {f"{method.upper()} {path}": each for path in paths for method, each in paths[path].items()}


def inputs(operation):
    """The type and the examples of each parameter, and of each field at the top of the body."""
    schemas = {each["name"]: each["schema"] for each in operation["parameters"]}
    for media in operation.get("requestBody", {}).get("content", {}).values():
        schemas |= media["schema"].get("properties", {})
    return {name: (s.get("format", s.get("type")), *s.get("examples", [])) for name, s in schemas.items()}


def test_a_collection_gives_its_operations_with_their_examples(load):
    url = {
        "raw": "{{base}}/stale",
        "host": ["{{base}}"],
        "path": ["orders", ":order", "lines"],
        "query": [{"key": "page", "value": "2"}, {"key": "sort", "value": "price", "disabled": True}],
        "variable": [{"key": "order", "value": "17"}],
    }
    raw = '{\n  "sku": "{{sku}}", // ours\n'
    raw += '  "qty": {{qty}}, "at": "{{$isoTimestamp}}", "by": "{{unset}}", /* x */\n}'
    upload = {"mode": "formdata", "formdata": [{"key": "f", "type": "file"}, {"key": "n", "value": "1"}]}
    folder = {
        "name": "Orders",
        "item": [{"item": [request("GET x", url=url)]}, {"request": "{{base}}/orders"}],
    }
    loaded = load(
        environment(sku="A-1", base="https://api.shop.example/v2"),
        environment("globals", sku="global", qty=3),
        collection(
            folder,
            request("POST {{base}}/orders", raw, {"X-Region": "eu", "User-Agent": "Postman"}),
            request("DELETE {{base}}/orders/{{orderId}}"),
            request("GET {{base}}/orders/5"),
            request("POST {{base}}/{{area}}/files", upload),
            base="http://overridden.example",
            area="shared",
        ),
    )

    assert {name: inputs(each) for name, each in operations(loaded).items()} == {
        "GET /orders/{order}/lines": {
            "order": ("integer", 17),
            "page": ("integer", 2),
            "sort": ("string", "price"),
        },
        "GET /orders": {},
        "POST /orders": {
            "X-Region": ("string", "eu"),
            "sku": ("string", "A-1"),
            "qty": ("integer", 3),
            "at": ("date-time", "2030-01-15T12:00:00.000Z"),
            "by": ("string",),
        },
        "DELETE /orders/{orderId}": {"orderId": (None,)},
        "GET /orders/{orderId}": {"orderId": ("integer", 5)},
        "POST /shared/files": {"f": ("binary",), "n": ("integer", 1)},
    }
    assert written(loaded)["servers"] == [{"url": "/v2"}]


def test_an_archive_gives_the_calls_and_not_the_pages_files_or_failures(load):
    form = {"mimeType": "application/x-www-form-urlencoded", "params": [{"name": "a+b", "value": "c%26d"}]}
    loaded = load(
        archive(
            entry(f"GET {TARGET}/", answers="text/html"),
            entry(f"GET {TARGET}/app.js", answers="", status=304),
            entry(f"GET {TARGET}/logo", answers="image/png"),
            entry(f"GET {TARGET}/typo", status=404),
            entry(f"OPTIONS {TARGET}/api/posts"),
            entry("GET data:image/png;base64,AAAA"),
            entry(f"POST {TARGET}/api/posts", {"stars": "many"}, status=400),
            entry(f"POST {TARGET}/api/posts", {"stars": 4}, status=201),
            entry(f"GET {TARGET}/api/posts?tag=a&tag=b", answer={"results": [{"slug": "hello"}]}),
            entry(f"GET {TARGET}/api/posts/hello"),
            entry(f"GET {TARGET}/api/posts/feed"),
            entry(f"GET {TARGET}/api/2/users/7.json"),
            entry(f"GET {TARGET}/part", answers="text/html", _resourceType="xhr"),
            entry(f"POST {TARGET}/form", form, status=302),
        )
    )

    assert {name: inputs(each) for name, each in operations(loaded).items()} == {
        "POST /api/posts": {"stars": ("integer", 4)},
        "GET /api/posts": {"tag": ("array",)},
        "GET /api/posts/{id}": {"id": ("string", "hello")},
        "GET /api/posts/feed": {},
        "GET /api/2/users/{id}.json": {"id": ("integer", 7)},
        "GET /part": {},
        "POST /form": {"a b": ("string", "c&d")},
    }


def places(value, name):
    """Recordings that show a value as `name` in one place each, and have it again under harmless names."""
    again = request(f"POST {TARGET}/again?ref={value}", {"note": f"is {value}"}, {"X-Ref": value})
    seen = entry(f"POST {TARGET}/again?ref={value}", {"note": f"is {value}"}, {"X-Ref": value})
    form = {"mode": "urlencoded", "urlencoded": [{"key": name, "value": value}]}
    return {
        "header": [collection(again, request(f"GET {TARGET}/a", headers={f"X-{name}": "{{v}}"}), v=value)],
        "query": [collection(again, request(f"GET {TARGET}/a?{name}={value}"))],
        "body": [collection(again, request(f"POST {TARGET}/a", {"a": [{name: value}]}))],
        "pair": [collection(again, request(f"POST {TARGET}/a", [{"name": name, "value": value}]))],
        "form": [collection(again, request(f"POST {TARGET}/a", form))],
        "variable": [collection(again, **{name: value})],
        "environment": [collection(again), environment(**{name: value})],
        "marked": [collection(again), environment(secret=["v"] * (name == "token"), v=value)],
        "auth": [
            collection(again, auth={"type": "bearer", "bearer": [{"key": name, "value": "{{v}}"}]}, v=value)
        ],
        "cookie": [archive(seen, entry(f"GET {TARGET}/a", headers={"Cookie": f"a=b; {name}={value}"}))],
        "answer": [archive(seen, entry(f"GET {TARGET}/a", answer={name: value}))],
        "another file": [collection(again), archive(entry(f"GET {TARGET}/a?{name}={value}"))],
    }


@pytest.mark.parametrize("place", places("", ""))
def test_a_recorded_secret_is_withheld_wherever_else_it_stands(load, place):
    def copied(name):
        loaded = load(*places("plainword", name)[place])
        return b"plainword" in b"".join(each.content for each in loaded.files.values())

    assert (copied("token"), copied("colour")) == (False, True)


RANDOM = "k3J9xQ2mV8pL5nR7tW1y"
UUID = "0b1e5c3a-7d42-4f6b-9a18-c2d3e4f5a6b7"
BASIC = base64.b64encode(b"ann:plainword").decode()


@pytest.mark.parametrize(
    ("secret", "item"),
    [
        (RANDOM, request(f"GET {TARGET}/files/{RANDOM}")),
        (RANDOM, request(f"GET {TARGET}/a?k={RANDOM}&{RANDOM}")),
        (RANDOM, request(f"POST {TARGET}/a", {"x": [RANDOM], RANDOM: 1})),
        (RANDOM, request(f"GET {TARGET}/a;jsessionid={RANDOM}")),
        (UUID, request(f"GET {TARGET}/password-reset/{UUID}")),
        (UUID, request(f"GET {TARGET}/a?k={UUID}", headers={"X-Client": UUID})),
        ("hunter22", request(f"GET {TARGET}/a", headers={"X-Shop": "hunter22"})),
        ("4821", request(f"POST {TARGET}/a", {"pin": 4821, "credentials": {"one": "4821"}})),
        ("4111", request(f"POST {TARGET}/a", {"card": "4111111111111111"})),
        ("ann@shop", request(f"POST {TARGET}/a", {"to": "ann@shop.example"})),
        ("plainword", request(f"POST {TARGET}/a", "<password>plainword</password>")),
        ("plainword", request(f"POST {TARGET}/a", '{"password": "plainword", broken')),
        ("plainword", request(f"POST {TARGET}/a", {"inner": '{"password": "plainword"}'})),
        ("plainword", request(f"GET {TARGET}/a?q=plainword", headers={"Authorization": f"Basic {BASIC}"})),
        ("plainword", request("GET http://ann:plainword@localhost:8000/a?q=plainword")),
        ("the-scopes-own", request(f"GET {TARGET}/a?q=the-scopes-own")),
        # With a wrong password, the sweep would lock this account.
        ("annabel", request(f"POST {TARGET}/login", {"username": "annabel", "password": "x"})),
    ],
)
def test_what_looks_like_a_secret_is_withheld_and_its_operation_kept(load, secret, item):
    ordinary = request(
        f"POST {TARGET}/GetNavigationMenu2/{UUID[::-1][:8]}", {"username": "bob", "sku": "A-100"}
    )
    loaded = load(collection(item, ordinary), redactor=Redactor(["the-scopes-own"]))
    text = loaded.files["recorded/target.json"].content.decode()

    assert secret in json.dumps(item) and secret not in text
    assert len(operations(loaded)) == 2 and all(
        each in text for each in ("bob", "A-100", "GetNavigationMenu2")
    )


def test_a_secret_that_the_target_gives_back_is_redacted(load):
    load(collection(request("GET /a", headers={"X-Auth": "made4up9word"})), redactor=(redactor := Redactor()))

    assert (redactor.text("made4up9word"), Redactor().text("made4up9word")) == ("[redacted]", "made4up9word")


def test_a_recordings_other_hosts_are_named_and_only_the_scopes_are_kept(load):
    hosts = ("http://127.0.0.1:8000", SECOND, "https://tracker.example", "{{base}}", "{{base}}", "{{other}}")
    loaded = load(collection(*(request(f"GET {host}/at-{'abcdef'[n]}") for n, host in enumerate(hosts))))

    assert list(operations(loaded)) == ["GET /at-a", "GET /at-d", "GET /at-e"]
    assert [(api.origin, list(json.loads(api.content)["paths"])) for api in loaded.elsewhere] == [
        (SECOND, ["/at-b"])
    ]
    assert [gap.what.rpartition(" ")[2] for gap in loaded.gaps] == ["https://tracker.example", "{{other}}"]
    assert not any(b"://" in each.content for each in loaded.files.values())


def test_a_recording_of_another_copy_is_tested_on_the_target(load):
    trackers = [entry(f"POST https://tracker.example/{name}") for name in "abc"]
    page = entry("GET https://www.shop.example/", answers="text/html")
    loaded = load(archive(page, *trackers, entry("GET https://api.shop.example/cart")))

    assert list(operations(loaded)) == ["GET /cart"]
    assert loaded.notes == ["The requests of recording-0.json to https://api.shop.example go to the target."]


@pytest.mark.parametrize(
    "item",
    [
        request("POST /graphql", {"query": "mutation { drop }"}),
        request("POST /notes", {"_method": "DELETE"}),
        request("DELETE /notes/1/.."),
        request("PURGE /cache"),
    ],
)
def test_a_request_whose_effect_cannot_be_told_is_named_and_left_out(load, item):
    loaded = load(collection(item, request("GET /notes")))

    assert list(operations(loaded)) == ["GET /notes"] and len(loaded.gaps) == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "document", [collection(request("GET /é?q=ü")), archive(entry(f"GET {TARGET}/é?q=ü"))]
)
def test_a_recording_reads_alike_however_it_was_saved(load, document, encoding):
    saved = json.dumps(document, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode(encoding)

    assert written(load(saved)) == written(load(document))


BOMB = {f"v{n}": f"{{{{v{n + 1}}}}}" * 30 for n in range(8)} | {"v3": "x" * 5000}


@pytest.mark.parametrize(
    ("document", "said"),
    [
        (json.dumps(archive(entry("GET /a", {"openapi": "3"}))).encode()[:-20], "not valid JSON"),
        (b'{"info": {"_postman_id": "1"}, "openapi": ', "not valid JSON"),
        (b'{"a": ' * 100_000, "not valid JSON"),
        ({"requests": [], "order": []}, "Export it again as Collection v2.1"),
        ({"_type": "export", "resources": []}, "Give --spec an OpenAPI"),
        (b"type: spec.insomnia.rest/5.0\nspec:\n  openapi: 3.0.0", "Give --spec an OpenAPI"),
        (environment(a="b"), "Name its collection too"),
        (archive(entry(f"GET {TARGET}/a.css")), "no request to test"),
        (collection(request("GET /{{v0}}"), **BOMB), "expand to over"),
        (archive(*[{}] * 50_001), "over 50,000 requests"),
    ],
    ids=range(10),
)
def test_a_file_that_cannot_be_screened_is_refused_and_never_copied(load, document, said):
    with pytest.raises(UsageError, match=said):
        load(document)


def test_a_huge_recording_is_refused(load, monkeypatch):
    monkeypatch.setattr(specs, "MAX_RECORDING_BYTES", 1024)
    with pytest.raises(UsageError, match="over 1 KB"):
        load(collection(*[request("GET /a")] * 20))


def test_specs_are_copied_as_they_are_beside_the_recordings(load):
    given = b"openapi: 3.0.0\npaths: {}", collection(request("GET /a")), {"data": {"__schema": {}}}
    loaded = load(*given)

    assert [path.removeprefix("/workspace/") for path in loaded.paths] == list(loaded.files)
    assert list(loaded.files) == ["spec/recording-0.json", "spec-2/recording-2.json", "recorded/target.json"]
    assert loaded.files["spec/recording-0.json"].content == given[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["# Ours\r\n---\r\n  info: {}\r\n  'swagger': 2", "{openapi: 3, paths: {}}"])
def test_a_spec_in_yaml_is_known_however_it_was_written(load, text, encoding):
    assert [each.content for each in load(text.encode(encoding)).files.values()] == [text.encode(encoding)]


@pytest.mark.parametrize("stored", [None, "/a.yaml", ["/a.yaml", "/b.har"]])
def test_stored_options_keep_their_form_and_so_their_consent(stored):
    options = Options.model_validate({"spec": stored})

    assert isinstance(options.spec, list) and json.loads(options.model_dump_json())["spec"] == stored


KEYS = """item request url raw host path port protocol query variable key value header body mode urlencoded
formdata auth method response status content text mimeType postData params headers name""".split()  # noqa: SIM905
TEXTS = [*KEYS, "GET", "POST", TARGET, "{{a}}/:b/{c}", "//[", "\ud800", '{"a": [NaN, {}]}', "a=1&a=2", "json"]
ANYTHING = st.recursive(
    st.sampled_from([None, True, 1, 1.5, *TEXTS]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(st.sampled_from(["url", "method", "header", "headers", "body", "postData"]), ANYTHING))
def test_nonsense_in_one_request_does_not_stop_the_rest(load, fields):
    odd = {"request": {"method": "POST", "url": f"{TARGET}/odd"} | fields}
    loaded = load(collection(odd, request(f"GET {TARGET}/a")), archive(odd, entry(f"GET {TARGET}/b")))

    assert {"GET /a", "GET /b"} <= operations(loaded).keys()
