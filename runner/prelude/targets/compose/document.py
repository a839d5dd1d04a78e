"""Reads Compose's YAML. A scalar stays the text that was written, so `22:22` and `no` are not numbers.

PyYAML's own loaders follow YAML 1.1, and its fast one has no limit on nesting. So this takes its events.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from prelude.errors import UsageError
from prelude.targets.compose.budget import Budget
from prelude.text import one_line

MAX_DEPTH = 50
NULLS = ("", "~", "null", "Null", "NULL")
BOOLEANS = ("true", "True", "TRUE", "false", "False", "FALSE")


@dataclass(frozen=True)
class Replacing:
    """A value that discards what it would be merged with."""

    value: Any
    is_reset: bool
    """Whether it is `!reset`, which leaves nothing, and not `!override`."""


def parse(content: bytes, budget: Budget) -> Any:
    """An alias gives the very object that its anchor has, so whoever walks the result must bound that."""
    events = yaml.parse(content, yaml.CBaseLoader)
    try:
        starts = (event for event in events if isinstance(event, yaml.DocumentStartEvent))
        document = next(starts, None) and _Builder(events, budget).build(next(events), 0)
        if second := next(starts, None):
            raise _wrong(second, "a second document begins")
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(f"Line {line} is not valid YAML: {error.problem}.") from error
    except (yaml.YAMLError, UnicodeError) as error:
        raise UsageError("It is not text in UTF-8.") from error
    return document


class _Builder:
    def __init__(self, events: Iterator[yaml.Event], budget: Budget) -> None:
        self._events, self._budget, self._anchors = events, budget, dict[str | None, Any]()

    def build(self, event: Any, depth: int) -> Any:
        self._budget.spend(1)
        if depth > MAX_DEPTH:
            raise _wrong(event, f"it is nested more than {MAX_DEPTH} deep")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _wrong(event, f"no anchor &{one_line(str(event.anchor), 80)} comes before it")
            return self._anchors[event.anchor]
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = event.value
            if event.implicit[0]:
                value = None if value in NULLS else value.lower() if value in BOOLEANS else value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.build(each, depth + 1) for each in self._until_end()]
        else:
            value = self._mapping(depth + 1)
        if event.tag in ("!reset", "!override"):
            value = Replacing(value, event.tag == "!reset")
        elif event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            raise _wrong(event, f"Compose has no tag {one_line(event.tag, 80)}")
        self._anchors[event.anchor] = value
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        own, inherited = dict[str, Any](), dict[str, Any]()
        for key in self._until_end():
            if not isinstance(key, yaml.ScalarEvent):
                raise _wrong(key, "a key is not text")
            value = self.build(next(self._events), depth)
            if key.value in own:
                raise _wrong(key, f"the key {one_line(key.value, 80)} is repeated")
            if key.value != "<<":
                own[key.value] = value
                continue
            for merged in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(merged, dict):
                    raise _wrong(key, "<< takes only mappings")
                self._budget.spend(len(merged) + 1)
                inherited |= merged
        return inherited | own

    def _until_end(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event


def _wrong(event: Any, problem: str) -> UsageError:
    return UsageError(f"At line {event.start_mark.line + 1}, {problem}.")
