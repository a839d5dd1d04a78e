"""The `_method` field of a body, however it is spelled and wherever the body is cut into pieces."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prelude.scope import OverrideFinder
from prelude.scope.overrides import UNREADABLE, find_overrides

PART = b"--x\r\nContent-Disposition: form-data; %b\r\n\r\nDELETE\r\n--x--\r\n"
SPELLINGS = [
    *(b"_method=DELETE", b"a=1&%5F%6dethod=D%45LETE&b=2", b"a=1;.method=delete", b"_method%5B%5D=delete"),
    b"a=1&" + b"+" * 5000 + b"_method=delete",
    *(
        b'{"_method":"DELETE"}',
        b'{"\\u005Fm\\u0065thod": ["DELETE"]}',
        '{"_method": "DELETE"}'.encode("utf-16"),
    ),
    b'{"_method"' + b" \n" * 5000 + b': "DELETE"}',
    *(PART % name for name in (b'name="_method"', b"name=_method", b"NAME = '_method'; a=b")),
    *(PART % name for name in (b"name*=utf-8''%5Fmethod", b'name="_method"\r\nContent-Type: text/plain')),
    (PART % b'name="_method"').replace(b"\r\n", b"\n"),
]


def in_pieces(body, size):
    finder = OverrideFinder()
    for at in range(0, len(body), size):
        finder.feed(body[at : at + size])
    finder.feed(b"")
    return finder.named


@pytest.mark.parametrize("body", SPELLINGS, ids=range(len(SPELLINGS)))
def test_a_method_field_is_found_in_each_spelling_wherever_the_body_is_cut(body):
    padded = b"a" * 3000 + b"&" + body + b"&" + b"a" * 3000
    for size in (1, 2, 3, 7, 1024, 10**6):
        assert in_pieces(body, size) == in_pieces(padded, size) == {"delete"}


@pytest.mark.parametrize(
    "body",
    [
        *(b"payment_method=card", b"next=%2Fa%3Fb%26_method%3Ddelete", b'{"_method": null, "method": "x"}'),
        *(b"_method=", b'<input name="_method" value="delete">\n\n<p>', b"call(a, _method=b)\nx.method=1"),
        (PART % b'name="_method"').replace(b"DELETE", b""),
        PART % b'name="_methods"',
        random.Random(1).randbytes(1 << 20),
    ],
    ids=range(9),
)
def test_an_ordinary_body_names_no_method(body):
    assert find_overrides(body) <= {""}


def test_a_field_whose_value_is_pushed_out_of_sight_is_no_pass():
    assert find_overrides(PART % (b'name="_method"; a=' + b"b" * 5000)) == {UNREADABLE}
    assert find_overrides(b"_method[" + b"a" * 5000 + b"]=delete") == {UNREADABLE}


PIECES = [
    b"&",
    b"_method",
    b"=",
    b"put",
    b"%",
    b"5f",
    b"\\u00",
    b'"',
    b":",
    b" ",
    b"\r\n",
    b"; name=",
    b"a" * 700,
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join), st.integers(1, 1500))
def test_the_size_of_the_pieces_changes_nothing(body, size):
    assert in_pieces(body, size) == find_overrides(body)
