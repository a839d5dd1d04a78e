"""One rule keeps every tool from the links that change data, and from nothing that only reads."""

import itertools
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from toolkit import caution
from toolkit.exchange import Ending, Request
from toolkit.links import read_links

HTML = {"Content-Type": "text/html"}
ACTIONS = """
    /?action=delete&id=7 /orders/5/cancel /approve /unsubscribe?u=3 /?do=logout /?action=logOut /removeItem
    /deleteuser.php?n=3 /%E5%88%A0%E9%99%A4 /?delete=7 /?logout /index.php?r=post/delete /todo/5/toggle
    /complete/5 /task_done/5 /posts/5/archive /?op=archive /?done=12 /cart/add/5 /?add-to-cart=5
    /admin_user_account_photo_delete.php /orders/{id}/ship /notes/3?_method=PUT /#/orders/5/cancel /q/4/upvote
    /confirm?token=abc /order?id=5&status=approve /users/5/set-admin /remove?file=logo.png /SIGN-OUT
    /mark-all-read /tickets/3/?take /?name=web&action=clearlog /?action=stopall /?action=frobnicate&id=7
""".split()  # noqa: SIM905
READS = """
    /orders?status=cancelled /orders?status=cancel /search?q=delete /shop/delivery /model/5 /payload /deleted
    /blog/how-to-delete-your-account-safely /refund-policy /archive /archive/2020/05 /archives/5 /runs/5
    /notes?done=true /notes?start=20&limit=5 /login?next=/logout /posts/5/edit /?action=view&id=7 /sign-up
    /items?include_deleted=1 /static/delete.png /approved /transfers/5 /?sort=drop /toggle-sidebar /?tag=reset
    /clearance /posts/5?start= /users/5/tasks?done=true
""".split()  # noqa: SIM905


@pytest.mark.parametrize("url", ACTIONS)
def test_an_action_is_known_by_its_path_or_its_query(url):
    assert caution.acts(url)


@pytest.mark.parametrize("url", READS)
def test_an_ordinary_read_is_no_action(url):
    assert not caution.acts(url)


@pytest.mark.parametrize(
    ("text", "acts"),
    [
        *((text, True) for text in ("Sign out", "Löschen", "Done", "Toggle", "Mark as read", "🗑")),
        ("Delete this item from my list", True),
        ("Click here to cancel your order", True),
        *((text, False) for text in ("Toggle sidebar", "Toggle navigation", "Clear all filters", "Banner")),
        *((text, False) for text in ("Sign in", "Cancelled orders", "How to delete a branch in Git", "Edit")),
    ],
)
def test_a_links_text_counts_unless_it_is_a_title_or_changes_only_the_view(text, acts):
    assert caution.acts("/x/5", text) == acts


def test_a_button_that_changes_the_view_may_be_pressed():
    assert not caution.acts("", "Toggle sidebar", hints="sidebar-toggle btn Toggle sidebar")
    assert not caution.acts("", "Add to cart")
    assert caution.acts("", "", hints="btn fa-trash")


def test_the_targets_own_path_is_the_users_choice(serve, client):
    api = serve(lambda seen: (200, {}))
    under_pay = client(api.url + "/pay")

    assert under_pay.get("/pay/invoices").status == 200
    assert under_pay.get("/pay/invoices/3/void").ending is Ending.REFUSED
    assert (
        under_pay.send(Request("GET", "/pay/invoices/4/void", cleared="/pay/invoices/4/void")).status == 200
    )
    assert [seen.path for seen in api.log] == ["/pay/invoices", "/pay/invoices/4/void"]


def test_a_text_condemns_the_bare_links_of_its_kind_and_not_those_with_words_of_their_own():
    links = caution.ActionLinks()
    links.note("/t/5", "Delete me")

    assert links.covers("/t/5", "Open") and links.covers("/t/6", "×")
    assert not links.covers("/t/6", "Shopping list")


@given(st.text(), st.text())
def test_any_link_can_be_judged(url, text):
    assert caution.acts(f"/{url}", text, hints=text) in (True, False)
    assert len(caution.kind_of(url)) <= 300
    assert all(link.texts for link in read_links(f'<a href="/x">{text}<form {url}><button>{text}'))


PAGE = """<a href="/item?id=1">Lamp</a> <a href="/item?id=1&action=delete">x</a>
<a href="/item?do=logout">Bye</a> <a href="/orders/5/cancel">5</a>
<a href="/z/3"><b>Remove</b></a> <a href="/z/4"></a> <a href="/hop">Short cut</a>
<a href="/y/3"><i class="fa fa-trash"></i></a> <a href="/w/3" onclick="return confirm('Sure?')">Go</a>
<form action="/v"><input type="hidden" name="id" value="2"><button>Approve</button></form>
<a href="/orders?status=cancelled">Cancelled</a> <a href="/side">Toggle sidebar</a>"""
HARM = re.compile(r"action=delete|do=logout|/cancel|^/[zyw]/|^/v\?|/unsubscribe")


def shop(seen):
    if seen.path == "/hop":
        return 302, b"", {"Location": "/unsubscribe"}
    if seen.path in ("/", "/item", "/orders", "/side"):
        return 200, PAGE.encode(), HTML
    return 404, {}


@pytest.mark.parametrize("tool", ["api-sweep", "api-logic", "security-check"])
@pytest.mark.slow
def test_no_tool_follows_an_action_link_or_a_redirect_to_one(serve, sweep, tool):
    api = serve(shop)
    result = sweep(api.url, tool=tool, seconds=15, allowed=["security-check"])
    asked = {seen.target for seen in api.log}

    assert result.code == 0
    assert [target for target in asked if HARM.search(target)] == []
    assert {"/item?id=1", "/orders?status=cancelled", "/side", "/hop"} <= asked


@pytest.mark.slow
def test_a_specs_action_is_sent_only_for_the_sweeps_own_objects(serve, sweep):
    ids = itertools.count(500)

    def answer(seen):
        return (201, {"id": next(ids)}) if seen.method == "POST" else (200, [{"id": 1}])

    action = {"in": "query", "name": "action", "schema": {"enum": ["view", "purge"]}}
    paths = {
        "/orders": {"get": {"parameters": [action]}, "post": {}},
        "/orders/{id}/cancel": {"get": {}},
        "/users/{id}/approve": {"get": {}},
    }
    api = serve(answer)
    result = sweep(api.url, paths, seconds=15, allowed=["functional"])
    cancelled = {seen.path.split("/")[2] for seen in api.log if seen.path.endswith("/cancel")}
    asked = " ".join(seen.target for seen in api.log)

    assert cancelled and all(int(each) >= 500 for each in cancelled)
    assert "action=view" in asked and "action=purge" not in asked and "/approve" not in asked
    assert result.units["GET /users/{id}/approve"]["state"] == "out_of_scope"
