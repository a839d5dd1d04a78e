"""Asks each field plainly, then with one odd argument at a time, and names what fails by its cause."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from graphql import GraphQLList, GraphQLNonNull, GraphQLSchema, get_nullable_type
from logic.inquiry import Session
from logic.model import Check, Input
from logic.session import Answer, Call, Inconclusive, Slot, at, objects
from rest.oracles import TRACES
from rest.safety import asks_to_wait
from rest.samples import address_kind
from rest.schemas import kind
from toolkit import output

from graphql_sweep import oracles
from graphql_sweep.documents import VARIABLES, Root, Selection, fields_of

_TEXTS = {
    "empty": "",
    "odd text": "a'\"\\%(*[",
    "not Latin": "测试🎁",
    "text with a NUL": "a\0",
    "long": "a" * 5000,
}
_ODD: dict[str, dict[str, Any]] = {
    "integer": {"zero": 0, "negative": -1, "the largest Int": 2**31 - 1},
    "number": {"zero": 0, "negative": -1.5, "huge": 1e308},
    "boolean": {"true": True, "false": False},
    "string": _TEXTS,
}
_ODD_IDS = {"unknown": "2000000011", "not a number": "x", "empty": "", "huge": "9" * 30}
_PROBES_A_TURN = 30
_VAGUE = re.compile(f"{oracles.CRASHES[0]}|status 500", re.IGNORECASE)


@dataclass(frozen=True)
class Subject:
    root: Root
    variables: dict[str, Any]
    selection: Selection
    makes: str | None = None
    modest: bool = False  # it refers to existing data, which a large number might drain


class Prober:
    def __init__(self, schema: GraphQLSchema, session: Session) -> None:
        self._schema, self._session = schema, session
        self.unfinished: dict[str, None] = {}
        self.answered: set[str] = set()
        self.gaps: list[tuple[str, str]] = []

    def checks(self, subjects: list[Subject]) -> Iterator[Check | None]:
        """Fields take turns. None gives the logic checks theirs."""
        self.unfinished |= dict.fromkeys(each.root.label for each in subjects)
        waiting = deque((each.root.label, self._of(each)) for each in subjects)
        sent = 0
        while waiting:
            label, probes = waiting.popleft()
            try:
                yield from next(probes)
                waiting.append((label, probes))
            except StopIteration:
                self.unfinished.pop(label, None)
            except Inconclusive as why:
                self.gaps.append((f"{label}, in part", str(why)))
                self.unfinished.pop(label, None)
            if (sent := sent + 1) % _PROBES_A_TURN == 0:
                yield None

    def _of(self, subject: Subject) -> Iterator[list[Check]]:
        root = subject.root
        answer = self._ask(subject, {})
        if turned_away := self._session.heard[-1][2] or (answer.status == 403 and "answered 403"):
            raise Inconclusive(self._session.client.settings.why_turned_away(turned_away))
        ordinary = self._judge(subject, {}, "for an ordinary request", answer)
        if answer.ok or ordinary or (at(answer.json, ("data",)) and not oracles.errors_of(answer)):
            self.answered.add(root.label)
            output.tested(root.label)
        else:
            said = next((each.get("message") for each in oracles.errors_of(answer)), answer.status)
            self.gaps.append((f"{root.label}, in part", f"an ordinary request was refused: {said}"))
        yield ordinary
        if (crash := oracles.crash_in(answer)) and len(crash[1]) <= 1:
            return  # whatever is varied, it would fail as it just did
        usual = {cause for check in ordinary for cause in check.causes}
        variations = [_variations(subject, *leaf) for leaf in root.leaves()[:30]]
        for turn in zip_longest(*variations, _null_items(root)):
            for each, name, value in filter(None, turn):
                changes = {each.slot: value}
                failed = self._judge(
                    subject, changes, f"when {each.name} is {name}", self._ask(subject, changes)
                )
                yield [check for check in failed if not usual & set(check.causes)]

    def _ask(self, subject: Subject, changes: dict[Slot, Any]) -> Answer:
        session = self._session
        session.new_tag()
        session.heard.clear()
        answer = oracles.ask(session, _call(subject, changes, subject.selection), subject.makes)
        session.clean_up()
        session.ids.clear()
        return answer

    def _judge(
        self, subject: Subject, changes: dict[Slot, Any], condition: str, answer: Answer
    ) -> list[Check]:
        label, found = subject.root.label, []

        def call(path: list[Any]) -> Call:
            narrow = None if subject.makes else _along(subject.selection, path[1:])
            return _call(subject, changes, narrow or subject.selection)

        if crash := oracles.crash_in(answer):
            message, path = crash
            place = _place(answer, path, label)
            # A nested field is not given the root's arguments, so they are no part of its cause.
            given = changes if place == label else {}
            varied = [str(key) for slot in given for key in slot if isinstance(key, str)][-1:]
            # A runtime's message names its cause; a vague one leaves only the input or the field to go by.
            cause = f"crash {_gist(message)} {(varied or place) if _VAGUE.search(message) else ''}"
            what = f"crashes at {place}" if place != label else "crashes"
            causes = [cause, f"crash {place} {varied}"]
            found.append(
                Check(
                    label,
                    f"{what} {condition}",
                    oracles.does_not_crash,
                    (call(path), subject.makes),
                    causes,
                    "medium" if changes else "high",
                )
            )
        if broken := oracles.broken_promise_in(answer):
            declared = re.search(r"field '?(\w+\.\w+)", broken[0])
            place = declared[1] if declared else _place(answer, broken[1], label)
            found.append(
                Check(
                    label,
                    f"breaks the type of {place}",
                    oracles.keeps_its_types,
                    (call(broken[1]), subject.makes),
                    [f"type {place}"],
                )
            )
        if pattern := next((each for each in TRACES if oracles.trace_in(answer, each)), None):
            found.append(
                Check(
                    label,
                    "shows a stack trace",
                    oracles.hides_its_traces,
                    (call([]), subject.makes, pattern),
                    ["trace"],
                )
            )
        for promised in self._nulls(answer) if subject.root.verb == "query" else ():
            place = ".".join(promised)
            found.append(
                Check(
                    label,
                    f"breaks the type of {place}",
                    oracles.is_never_null,
                    (call([]), promised),
                    [f"type {place}"],
                )
            )
        return found

    def _nulls(self, answer: Answer) -> set[tuple[str, str]]:
        nulls = set()
        for _, each in objects(None if oracles.errors_of(answer) else answer.json):
            if named := self._schema.get_type(str(each.get("__typename"))):
                for name, field in fields_of(named).items() if None in each.values() else ():
                    if each.get(name, True) is None and isinstance(field.type, GraphQLNonNull):
                        nulls.add((named.name, name))
        return nulls


def _call(subject: Subject, changes: dict[Slot, Any], selection: Selection) -> Call:
    variables = Call("POST", "", body={"variables": subject.variables}).given(changes).body["variables"]
    return subject.root.call(variables, selection, only=set(variables))


def _variations(subject: Subject, each: Input, is_id: bool) -> Iterator[tuple[Input, str, Any]]:
    writes = subject.root.verb == "mutation"
    if asks_to_wait(each.slot) or (writes and is_id) or (address_kind(each.slot, each.schema) and writes):
        return
    if "enum" in each.schema:
        values = {value: value for value in each.schema["enum"][:12]}
    elif is_id and kind(each.schema) == "string":
        values = _ODD_IDS
    else:
        values = _ODD.get(kind(each.schema), {})
    for name, value in values.items():
        if not (subject.modest and isinstance(value, int | float) and value > 1):
            yield each, name, value
    if not each.required:
        yield each, "null", None


def _null_items(root: Root) -> Iterator[tuple[Input, str, Any]]:
    """`[T]` allows them, though its author mostly meant `[T!]`."""
    for name, argument in root.field.args.items() if root.verb == "query" else ():
        listed = get_nullable_type(argument.type)
        if isinstance(listed, GraphQLList) and not isinstance(listed.of_type, GraphQLNonNull):
            yield Input((*VARIABLES, name), {}), "a list with a null", [None]


def _along(selection: Selection, path: list[Any]) -> Selection | None:
    """Only what leads to the field that failed."""
    names = [key for key in path if isinstance(key, str)]
    text = next((text for text in selection if names and text.partition("(")[0] == names[0]), None)
    if text is None:
        return {"__typename": {}} if selection and not names else None
    return {text: _along(selection[text], names[1:]) or selection[text]}


def _place(answer: Answer, path: list[Any], root: str) -> str:
    """`Book.author`, where the answer still shows the type; else the last names on the path."""
    names = [key for key in path if isinstance(key, str)]
    if len(names) <= 1:
        return root
    holder = at(answer.json, ("data", *path[:-1], "__typename"))
    return f"{holder}.{names[-1]}" if holder else names[-1]


def _gist(message: str) -> str:
    """A message without the values in it."""
    return re.sub(r"(?<=: )['\"].*|0x\w+|\d+", "", message.partition("\n")[0])[:80]
