"""The decisions that need no target: what is a symptom, what is one cause, what is safe."""

from dataclasses import replace

import pytest
from api_sweep.causes import covered_by, diagnose
from api_sweep.shrink import shrink
from rest.cases import TAG, Own, blank
from rest.judging import judge
from rest.operations import Operation, Parameter
from rest.oracles import Failure, Symptom, Trace
from rest.patterns import matches, shortest_match
from rest.safety import is_safe, writes_only_its_own
from toolkit.exchange import Ending, Request, Response

CRASH = Symptom(Failure.CRASH, "500")
PYTHON_TRACE = b'{"error": "Traceback (most recent call last):"}'


def operation(path="/a", method="GET"):
    numbers = [Parameter("query", name, {"type": ["integer"]}) for name in ("limit", "offset")]
    return Operation(method, path, parameters=[*numbers, Parameter("query", "sort", {"type": ["string"]})])


def asking(target, **query):
    return blank(target).put(("query",), query)


def answer(status=200, body=b"{}", media_type="application/json", ending=Ending.WHOLE):
    return Response(Request("GET", "/"), ending, status, {"content-type": media_type}, body)


def cause(target, symptom=CRASH, **query):
    return diagnose(asking(target, **query), blank(target), symptom)


@pytest.mark.parametrize(
    ("query", "response", "expected"),
    [
        ({"limit": 500}, answer(500), Failure.CRASH),
        ({"status": 500}, answer(500), None),
        ({"status": "x"}, answer(500), Failure.CRASH),
        ({}, answer(501), None),
        ({"limit": 1}, answer(0, ending=Ending.SILENT), Failure.HANG),
        ({"delay": 1}, answer(0, ending=Ending.SILENT), None),
        ({}, answer(0, ending=Ending.UNKNOWN), None),
        ({}, answer(body=b"{", ending=Ending.CUT), Failure.CUT),
        ({}, answer(body=b"{", ending=Ending.UNREAD), None),
        ({}, answer(body=b"{"), Failure.MALFORMED),
        ({}, answer(body=b"[NaN]"), Failure.MALFORMED),
        ({}, answer(body=b"{}\n{}\n"), None),
        ({}, answer(body=b"9" * 5000), None),
        ({}, answer(body=b"<a>&</a>", media_type="text/xml"), Failure.MALFORMED),
        ({}, answer(body=b"<a/>", media_type="text/xml"), None),
        ({}, answer(body=b"<html>", media_type="image/png"), Failure.MALFORMED),
        ({}, answer(body=PYTHON_TRACE), Failure.TRACE),
        ({}, answer(body=b"[" + PYTHON_TRACE + b"]"), None),
        ({}, answer(400, b"at com.shop.Cart.add(Cart.java:12)", "text/plain"), Failure.TRACE),
        ({}, answer(400, b"at Layer.handle (/app/layer.js:95:5)", "text/plain"), Failure.TRACE),
    ],
)
def test_symptoms(query, response, expected):
    symptom = judge(asking(operation(), **query), response)

    assert (symptom and symptom.kind) == expected


def test_one_input_or_one_mistake_is_one_cause():
    listing = operation()
    known = [cause(listing, limit="x")]

    assert covered_by(cause(listing, limit=-1), known)
    assert covered_by(cause(listing, offset="x"), known)
    assert covered_by(cause(operation(method="POST"), limit="x"), known)
    assert not covered_by(cause(listing, offset=-1), known)
    assert not covered_by(cause(listing, Symptom(Failure.HANG), limit="x"), known)
    assert not covered_by(cause(operation("/b"), limit="x"), known)


def test_one_mistake_all_over_an_api_is_reported_three_times():
    known = [cause(operation(path), limit="x") for path in ("/a", "/b", "/c")]

    assert not covered_by(cause(operation("/d"), limit="x"), known[:2])
    assert covered_by(cause(operation("/d"), limit="x"), known)


def test_what_the_target_says_joins_and_splits_causes():
    def traced(exception, frame):
        return replace(CRASH, trace=Trace(exception, (frame,)))

    listing = operation()
    known = [cause(listing, traced("KeyError", "a.py:1"), limit="x")]
    assert covered_by(cause(operation("/b"), traced("KeyError", "a.py:1"), offset=0), known)
    assert not covered_by(cause(listing, traced("TypeError", "a.py:9"), limit=0), known)
    for message, is_one in (("Cannot sort by that", True), ("Something went wrong", False)):
        said = replace(CRASH, message=message)
        assert (
            bool(covered_by(cause(operation("/b"), said, sort=""), [cause(listing, said, sort="x")]))
            == is_one
        )


def test_a_condition_holds_nothing_made_up():
    assert cause(operation(), q9z="\n").condition == cause(operation(), other="\t").condition
    assert cause(operation(), limit=-3).condition == "when query parameter limit is negative"


def test_shrinking_keeps_only_what_matters():
    listing = operation()
    case = asking(listing, limit=7, sort="abc%def", offset=9)
    smallest = shrink(case, blank(listing), lambda c: "%" in c.parts["query"].get("sort", ""), values=True)

    assert smallest.parts["query"] == {"sort": "%"}


@pytest.mark.parametrize(
    ("slot", "value", "safe"),
    [
        (("body", "name"), "", True),
        (("body", "id"), 1, False),
        (("body", "data", "id"), 1, False),
        (("query", "id"), 1, False),
        (("query", "_method"), "DELETE", False),
        (("path", "id"), 1, False),
        (("query", "timeout"), -1, True),
        (("query", "timeout"), 1000, False),
    ],
)
def test_a_variation_may_not_aim_elsewhere_or_ask_to_wait(slot, value, safe):
    base = blank(operation("/a/{id}", "PUT")).put(("path", "id"), Own("/a/{}"))

    assert is_safe(base.put(slot, value), base) == safe


@pytest.mark.parametrize(
    ("method", "value", "allowed"),
    [
        ("DELETE", Own("/a/{}"), True),
        ("DELETE", 1, False),
        ("POST", 1, False),
        ("PUT", TAG, True),
        ("GET", 1, True),
    ],
)
def test_the_last_check_before_sending(method, value, allowed):
    assert writes_only_its_own(blank(operation("/a/{id}", method)).put(("path", "id"), value)) == allowed


def test_patterns():
    assert shortest_match(r"^[A-Z]{2}-\d{3}(x|y)?$") == "BB-111"
    assert shortest_match("(") is None
    assert not matches(r"^(a+)+\1$", "a" * 60 + "!")
