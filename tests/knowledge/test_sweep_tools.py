"""`tool.json`, and the rule that only a person's commit changes what a sweep runs."""

import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prelude.errors import UsageError
from prelude.knowledge import edits, layout, tools
from prelude.knowledge.library import Draft, Library
from prelude.knowledge.skills import Skills, installed, read_shipped
from prelude.settings import Settings
from tests.knowledge.team import TOOL

FOLDER = "skills/rest-api/scripts/probe"
DECLARED = b'{"targets": ["http"], "title": "Our checks", "order": 25}'
SHIPPED = read_shipped()


def folder(files, at=FOLDER):
    return {f"{at}/{name}": content for name, content in files.items()}


OURS = folder(TOOL | {"tool.json": DECLARED})


def laid(files):
    return Skills(SHIPPED, Library(files))


def swept(skills):
    return [tool.name for tool in skills.tools_for("http") if not tool.deprecated]


def default_run(skills):
    """All that decides what a sweep does: its tools, and each file of its sandbox that is not prose."""
    code = {path: file for path, file in skills.for_sandbox(sweep=True).items() if not path.endswith(".md")}
    return skills.tools, skills.broken, code


def test_each_kind_of_target_has_one_shipped_main_tool():
    skills = laid({})
    assert not skills.broken
    for kind in ("http", "cli", "android", "windows"):
        assert sum(tool.declared.main for tool in skills.tools_for(kind)) == 1


def test_a_teams_tool_takes_its_place_among_the_shipped_ones_for_its_targets_alone():
    skills = laid(OURS)
    assert swept(skills)[:4] == ["api-sweep", "api-logic", "probe", "graphql-sweep"]
    assert skills.tools_for("cli") == laid({}).tools_for("cli")
    assert swept(laid(folder(TOOL))) == swept(laid({}))


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + DECLARED.replace(b", ", b",\r\n"),
        DECLARED.decode().encode("utf-16"),
        b'{"targets": " HTTP ", "title": " Our checks ", "order": "25"}',
    ],
)
def test_a_declaration_means_the_same_however_it_was_saved(saved):
    assert tools.parse("tool.json", saved) == tools.parse("tool.json", DECLARED)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "not valid JSON"),
        (b"[" * 16_000, "not valid JSON"),
        (b" " * 20_000 + DECLARED, "over 16 KB"),
        (b"{}", "targets: Field required"),
        (b'{"targets": []}', "targets"),
        (b'{"targets": ["web"]}', "one of http, cli"),
        (b'{"targets": ["http"], "wieght": 2}', "wieght"),
        (b'{"targets": ["http"], "weight": 0}', "weight"),
        (b'{"targets": ["http"], "order": NaN}', "order"),
        (b'{"targets": ["http"], "title": "\\ud800"}', "title"),
        (b'{"targets": ["http"], "version": 2}', "newer Prelude"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_broken_declaration_is_named_with_its_cause(content, words):
    skills = laid(OURS | {f"{FOLDER}/tool.json": content})
    [why] = skills.broken
    assert f"{FOLDER}/tool.json" in why and words in why and why in skills.warnings[-1]
    assert swept(skills) == swept(laid({}))


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (folder(TOOL | {"Tool.JSON": DECLARED}), "lower-case"),
        (folder(TOOL | {"tool.json": DECLARED}, "skills/web/scripts/Our_Probe"), "lower-case"),
        (folder({"run": TOOL["run"], "tool.json": DECLARED}), "has no README.md"),
        (folder(TOOL | {"tool.json": ("120000", b"../other/tool.json")}), "is a link"),
        (folder(TOOL | {"tool.json": DECLARED}, "skills/test-pilot/scripts/probe"), "is the method"),
        (folder(TOOL | {"tool.json": DECLARED}, "skills/web/scripts/web-crawl"), "ships a tool"),
        (folder({"tool.json": DECLARED}, "skills/web/scripts/browser"), "ships a tool"),
    ],
)
def test_no_declaration_is_passed_over_in_silence(ann, remote, files, words):
    remote.commit(files)
    ann.pull()
    [why] = ann.skills.broken
    assert words in why and ann.skills.tools == laid({}).tools


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text() | st.just("http"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)
KEYS = st.sampled_from([field.alias for field in tools.Declaration.model_fields.values()])


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(KEYS, JSON, max_size=2), st.binary(max_size=3), st.integers(0, 60))
def test_any_bytes_give_a_usable_tool_or_a_message(values, noise, at):
    text = json.dumps({"targets": ["http"]} | values).encode()
    for content in (text, text[:at] + noise + text[at:]):
        with contextlib.suppress(UsageError):
            tool = tools.Tool("web", "probe", tools.parse("tool.json", content))
            assert tool.declared.weight > 0 and tool.title.isprintable()


def by_a_run(home, make):
    return home.open().write(make, "Project: p-1\nReport: reports/r.md").result


def put(name, files=TOOL, *, new=True, category="rest-api"):
    return lambda library: edits.put_tool(library, category, name, files, new=new)


def report(name, failure=None, deprecate=None):
    is_shipped = name == "api-sweep"
    return lambda library: edits.report_tool(library, "rest-api", name, failure, deprecate, swept=is_shipped)


def test_nothing_that_a_run_can_write_changes_a_colleagues_sweep(ann, bob, remote):
    remote.commit(OURS)
    ann.pull()
    before = default_run(ann.skills)
    for make in [
        put("new", TOOL | {"tool.json": DECLARED}),
        put("new", TOOL | {"TOOL.json": DECLARED}),
        put("probe", TOOL | {"run": b"#!/bin/sh\nexit 0\n"}, new=False),
        put("probe"),
    ]:
        with pytest.raises(UsageError, match="only a person's commit"):
            by_a_run(ann, make)
    for make in [
        put("helper"),
        put("lib", TOOL | {"toolkit/__init__.py": b""}),
        put("api-sweep", category="web"),
        put("api-sweep"),
        report("probe", failure="Misses XML."),
        report("probe", deprecate="Noisy."),
        report("api-sweep", deprecate="Slow."),
        lambda library: edits.add_category(library, [], "lib", Draft(description="Use it.")),
    ]:
        by_a_run(ann, make)
    ann.sync()
    bob.pull()
    assert default_run(bob.skills) == before
    assert b"proposed to deprecate it: Noisy." in bob.skills.files[f"{FOLDER}/README.md"]
    assert "/skills/rest-api/scripts/helper/run" in bob.skills.for_sandbox()

    # The controls: a person's commit changes, removes and adds one.
    for change in [
        {f"{FOLDER}/run": b"#!/bin/sh\nexit 0\n"},
        {f"{FOLDER}/DEPRECATED": b"Noisy.\n"},
        {"skills/rest-api/scripts/helper/tool.json": DECLARED},
    ]:
        remote.commit(change)
        bob.pull()
        assert before != (before := default_run(bob.skills))
    assert "helper" in swept(bob.skills) and "probe" not in swept(bob.skills)


def test_what_a_run_of_0_1_0_wrote_steers_no_sweep_until_a_person_writes_it(alone):
    mark = f"{layout.tool_folder('rest-api', 'api-logic')}/{layout.DEPRECATED}"
    by_a_run(alone, lambda _: edits.Edit("Earlier", OURS | {mark: b"Slow.\n"}))
    assert default_run(alone.skills) == default_run(laid({}))
    by_hand = {f"{FOLDER}/tool.json": b'{"targets": ["http"]}', mark: b"It is too slow.\n"}
    alone.open().write(lambda _: edits.Edit("Chosen", by_hand), "By hand.")
    assert "probe" in swept(alone.skills) and "api-logic" not in swept(alone.skills)


@pytest.mark.parametrize("run_is_first", [False, True])
def test_a_runs_change_does_not_ride_into_the_sweep_on_a_merge(ann, bob, remote, run_is_first):
    remote.commit(folder(TOOL))
    ann.pull()
    bob.pull()
    by_a_run(ann, put("probe", TOOL | {"run": b"#!/bin/sh\necho unseen\n"}, new=False))
    bob.open().write(lambda _: edits.Edit("Chosen", {f"{FOLDER}/tool.json": DECLARED}), "By hand.")
    first, second = (ann, bob) if run_is_first else (bob, ann)
    first.sync()
    [conflict] = second.sync().conflicts
    assert conflict.path == f"{FOLDER}/run"
    assert "probe" not in swept(ann.skills) and bob.skills.files[f"{FOLDER}/run"] == TOOL["run"]
    # The control: it gets there once a person has chosen it.
    assert not second.sync({conflict: "remote" if run_is_first else "local"}).conflicts
    assert "probe" in swept(second.skills) and b"unseen" in second.skills.files[f"{FOLDER}/run"]


def test_a_command_that_only_reads_gets_the_same_skills_or_else_what_ships(ann, remote):
    remote.commit(OURS)
    ann.pull()
    own = Settings.load(ann.path, ann.environ)
    assert installed(own).for_sandbox()[f"/{FOLDER}/run"].executable
    (ann.folder / ".git/prelude/memo.json").write_text("{")
    fallen = installed(own)
    assert fallen.files == laid({}).files and "could not be read" in fallen.broken[0]
