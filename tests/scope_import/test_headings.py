"""Headings and comments of a host list, in the words that people use."""

import pytest

from prelude.errors import UsageError
from tests.scope.asking import code
from tests.scope_import.test_import import HEADER, hosts, text

FORBIDDING = [
    *(
        "# DO NOT TEST",
        "Off limits:",
        "Don\u2019t touch these",
        "## Out-of-scope",
        "[exclude]",
        "!!! DO NOT SCAN !!!",
    ),
    *(
        "**Not to be tested**",
        "== Forbidden ==",
        "// never test the following",
        "; hands off",
        "OOS:",
        "No testing:",
    ),
    *(
        "# Hosts that must not be scanned",
        "Not authorised:",
        "Blocklist",
        "No-go:",
        "# not ours",
        "Excluded targets",
    ),
    *("DO NOT TEST\nthe following targets:", "Out of scope\n------------\nWeb:", "Exceptions:", "# Skip"),
    *("Off limits:\n# includes all subdomains", "# Out of scope, ask security@a.example", "Keep out!"),
    *(
        "禁止测试：",
        "# 不在测试范围内",
        "【请勿扫描】",
        "排除",
        "以下域名不要测试",
        "非测试范围",
        "対象外",
        "테스트 금지",
    ),
    *("# please steer clear", "# must be left untouched", "# unsafe to test", "# under embargo"),
    *("Nicht testen:", "Hors périmètre :", "Fuera de alcance:", "Não testar:", "Не тестировать:"),
]


@pytest.mark.parametrize("heading", FORBIDDING)
def test_a_heading_that_forbids_makes_exclusions(heading):
    imported = text(f"*.a.example\n\n{heading}\npay.a.example\nb.example\n\nIn scope:\nlater.example")
    assert hosts(imported) == ["*.a.example", "later.example"]
    assert (
        code(imported.scope, "https://pay.a.example")
        == code(imported.scope, "https://b.example")
        == "excluded"
    )


@pytest.mark.parametrize(
    "line",
    [
        *("pay.a.example # do not test", "pay.a.example (off limits)", "pay.a.example // DON'T SCAN"),
        *("pay.a.example - not allowed", "# Do not test pay.a.example.", "Never touch pay.a.example"),
        *("pay.a.example ＃禁止测试", "不要测试pay.a.example", "pay.a.example（禁止扫描）"),
    ],
)
def test_a_comment_that_forbids_excludes_its_own_host_alone(line):
    imported = text(f"*.a.example\n{line}\nnext.example")
    assert hosts(imported) == ["*.a.example", "next.example"]
    assert code(imported.scope, "https://pay.a.example") == "excluded"


@pytest.mark.parametrize(
    "line",
    [
        *(
            "Legacy systems:",
            "Misc",
            "## Phase 2",
            "[billing]",
            "# Third-party hosts",
            "# Finance",
            "# HR DEPT",
        ),
        *(
            "# ask Ann before you start",
            "其他：",
            "Älä testaa:",
            "In scope, except:",
            "# the above are off limits",
        ),
        *("# payment provider (they get angry)", "# customers' own servers", "# jangan diuji", "# paused"),
        *("In scope next year:", "# \u26d4", "b.example # only with permission", "everything but b.example"),
    ],
)
def test_a_heading_that_cannot_be_placed_stops_the_import_and_names_its_line(line):
    with pytest.raises(UsageError, match=r"line 2, .*cannot tell"):
        text(f"a.example\n{line}\nc.example")


@pytest.mark.parametrize(
    "line",
    [
        *(
            "In scope:",
            "# Targets",
            "## Web applications",
            "Domains:",
            "# exported from the inventory on Monday",
        ),
        *(
            "In scope for the March audit:",
            "# Acme hosts",
            "Shop for iOS",
            "-----",
            "测试范围：",
            "# old.example",
        ),
        *("Allowed hosts", "# 2026-03-01", "# Blank lines and lines that start with # are ignored."),
    ],
)
def test_a_harmless_heading_or_comment_changes_nothing(line):
    imported = text(f"a.example\n{line}\ndo-not-test.example # this host only")
    assert (hosts(imported), imported.scope.exclude) == (["a.example", "do-not-test.example"], ())


def test_an_unclear_heading_matters_only_above_a_host_that_is_not_marked():
    assert hosts(text("Acme Corp\nIn scope: a.example\nNotes:\n!b.example\nThanks, Ann")) == ["a.example"]
    with pytest.raises(UsageError, match="line 4"):
        text("a.example\nOut of scope:\nb.example\nPhase 2:\nc.example")


def test_an_opening_comment_is_a_heading_only_where_it_touches_the_hosts():
    assert hosts(text("# what we agreed with Ann\n\na.example")) == ["a.example"]
    for listing in ("# what we agreed with Ann\na.example", "# FINANCE\n\na.example"):
        with pytest.raises(UsageError, match="line 1"):
            text(listing)


def test_an_instruction_that_only_forbids_excludes_its_row():
    rows = "a.example,URL,Do not test the checkout,true\nb.example,URL,Please do NOT test this host.,true"
    imported = text(HEADER + rows)
    assert (hosts(imported), imported.scope.exclude) == (["a.example"], ("b.example",))
