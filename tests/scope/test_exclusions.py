"""Exclusions as people write them: with a route's placeholders, and with a query."""

from urllib.parse import quote, urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prelude.errors import UsageError
from prelude.scope import excludes_address, judge_tunnel
from tests.scope.asking import code, scope_of

SHOP = "https://shop.example"


def excluding(text):
    return scope_of(SHOP, exclude=[f"shop.example{text}"])


@pytest.mark.parametrize(
    "placeholder",
    [
        *(
            "{id}",
            ":id",
            "<id>",
            "<int:user_id>",
            "{{id}}",
            "${id}",
            "#{id}",
            "{id:[0-9]{1,4}}",
            "{id?}",
            "{}",
        ),
        *(":id?", r":id(\d+)", "[id]", "[...rest]", "[[...rest]]", "[0-9]+", r"(?P<id>\d+)", "$userId", "%d"),
        *("%7Bid%7D", ".*", "*"),
    ],
)
def test_a_placeholder_in_an_exclusion_means_any_segment(placeholder):
    scope = excluding(f"/users/{placeholder}/delete")
    assert code(scope, f"{SHOP}/users/7/delete") == "excluded"
    assert code(scope, f"{SHOP}/users/7/edit") == code(scope, f"{SHOP}/users/7") == "allowed"


@pytest.mark.parametrize(
    ("rule", "covered", "beside"),
    [
        ("/files/{name}.bak", "/files/a.bak", "/files/a.txt"),
        ("/jobs/{id}:cancel", "/jobs/7:cancel", "/jobs/7:status"),
        ("/jobs:purge", "/jobs:purge", "/jobs:list"),
        ("/odata/$batch", "/odata/$batch", "/odata/items"),
        ("/users/:id/delete(.:format)", "/users/7/delete", "/users/7"),
        ("/users/:id?/delete", "/users/delete", "/users/edit"),
        ("/users/:id?action=delete", "/users/7?action=delete", "/users/7?action=view"),
        ("/logout", "/logout.json", "/logouts"),
    ],
)
def test_a_route_is_excluded_as_its_framework_reads_it(rule, covered, beside):
    scope = excluding(rule)
    assert (code(scope, SHOP + covered), code(scope, SHOP + beside)) == ("excluded", "allowed")


def test_a_placeholder_in_a_target_means_what_a_star_there_does():
    scope = scope_of("shop.example/users/{id}")
    assert (code(scope, f"{SHOP}/users/7"), code(scope, f"{SHOP}/orders/7")) == ("allowed", "out-of-scope")
    with pytest.raises(UsageError, match=r"targets\.0\.host: a placeholder"):
        scope_of("shop.example/users/{id}/billing")


@pytest.mark.parametrize(
    "query",
    [
        *("action=delete", "id=7&action=delete", "action=view&action=delete", "a=1;action=delete"),
        *("ACTION=Delete", "%61ction=de%6Cete", "action=%2564elete", "action[]=delete", "+action=delete+"),
        "action=delete%00x",
    ],
)
def test_an_exclusion_can_name_a_query(query):
    scope = excluding("/index.php?action=delete")
    assert code(scope, f"{SHOP}/index.php?{query}") == "excluded"
    for beside in ("/index.php", "/index.php?action=view", "/index.php?q=action=delete", f"/other?{query}"):
        assert code(scope, SHOP + beside) == "allowed"


@pytest.mark.parametrize(
    ("rule", "covered", "beside"),
    [
        ("?do=logout", "/any/page?do=logout", "/any/page?do=login"),
        ("/*?logout", "/a?logout=1", "/a?x=logout"),
        ("/?do=del*", "/?do=delete_user", "/?do=undelete"),
        ("/?do=drop&id={id}", "/?id=7&x=1&do=drop", "/?do=drop"),
        ("/?do[delete]", "/?do%5Bdelete%5D=1", "/?do[save]=1"),
        ("/?to=https://b.example/a", "/?to=https%3A%2F%2Fb.example%2Fa", "/?to=https://b.example"),
    ],
)
def test_a_query_rule_needs_each_of_its_parameters_and_no_others(rule, covered, beside):
    scope = excluding(rule)
    assert (code(scope, SHOP + covered), code(scope, SHOP + beside)) == ("excluded", "allowed")


@given(
    st.lists(st.tuples(st.text(), st.text()), max_size=4),
    st.integers(0, 4),
    st.text("aZ9-_ é/&=", min_size=1),
)
def test_no_other_parameter_hides_an_excluded_one(others, at, value):
    query = urlencode([*others[:at], ("do", value), *others[at:]])
    assert code(excluding(f"/?do={quote(value, safe='')}"), f"{SHOP}/?{query}") == "excluded"


def test_a_query_rule_bars_no_whole_host_and_cannot_be_kept_on_a_raw_connection():
    raw = {"host": "tcp://192.0.2.7:81", "allowed": ["destructive"]}
    scope = scope_of("192.0.2.7", raw, exclude=["192.0.2.7?do=logout"])
    assert judge_tunnel(scope, "192.0.2.7", 443) == "inspected"
    assert not excludes_address(scope, "192.0.2.7", 443)
    assert code(scope, "CONNECT tcp://192.0.2.7:81") == "excluded"


@pytest.mark.parametrize("rule", ["/a?", "/a?=1", "/#/admin", "/a?b=1#c"])
def test_an_exclusion_that_could_match_nothing_is_refused(rule):
    with pytest.raises(UsageError, match=r"exclude\.0"):
        excluding(rule)
