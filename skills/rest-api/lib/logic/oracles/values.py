"""What was written reads back."""

import html
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from toolkit.exchange import Response
from toolkit.proof import Defect, Inconclusive

from logic.session import Api, Call, Slot, at, eventually, find, is_refusal, objects


def instant(text: Any) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text)
    except (TypeError, ValueError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def same(written: Any, read: Any) -> bool:
    """Equal, but for what a server may normalise: case, spaces, Unicode form, escaping, a number as text."""
    if isinstance(written, str) and isinstance(read, str):
        if instant(written):
            return instant(written) == instant(read)
        forms = [
            unicodedata.normalize("NFKC", html.unescape(text)).casefold().split() for text in (written, read)
        ]
        return forms[0] == forms[1]
    try:
        return abs(float(written) - float(read)) < 1e-5
    except (TypeError, ValueError, OverflowError):
        return bool(written == read)


def shown(value: Any) -> str:
    return f"{str(value)[:30]!r}... ({len(str(value))} characters)" if len(str(value)) > 80 else repr(value)


def round_trip(api: Api, kind: str, slot: Slot, value: Any) -> tuple[Any, Any] | None:
    """What was written and what is read; None if the value was not accepted."""
    if not api.make(kind, {slot: value}).succeeded:
        return None
    if not eventually(lambda: api.read(kind) is not None):
        raise Inconclusive(f"a new {kind} cannot be read")
    return at(api.sent[kind].body, slot[1:]), api.value(kind, slot)


def reads_back(api: Api, kind: str, slot: Slot, value: Any, plain: Any) -> None:
    """A value that is accepted reads back as it was written.

    Basis: a plain value in the same field does, and the API could have refused this one.
    """
    trip = round_trip(api, kind, slot, value)
    if trip is None or same(*trip):
        return
    if not isinstance(value, str) and isinstance(trip[1], int | float):
        if value == round(value) and abs(value) > 1000:
            if (other := round_trip(api, kind, slot, value + 1000)) and other[1] == trip[1]:
                return  # held to a limit
        elif trip[1] in (round(value), round(value, 1), int(value)):
            return  # kept with fewer decimals
    control = round_trip(api, kind, slot, plain)
    if control is None or not same(*control):
        raise Inconclusive(f"{slot[-1]} does not keep a plain value either")
    raise Defect(f"{slot[-1]} was written as {shown(trip[0])} and reads back as {shown(trip[1])}.")


def keeps_its_bounds(api: Api, kind: str, slot: Slot, value: Any, bound: str) -> None:
    """A value that the spec rules out is refused, or at least not stored.

    Basis: the spec's own bounds for the field.
    """
    if (trip := round_trip(api, kind, slot, value)) and same(*trip):
        raise Defect(f"{slot[-1]} has {bound}, but {value!r} was accepted and reads back.")


@dataclass(frozen=True)
class Update:
    kind: str
    call: Call
    start: dict[Slot, Any]  # what an object is made with, to have values that are not the defaults
    carried: dict[Slot, Slot]  # the fields that it may have to repeat, and where the creation has them

    def send(self, api: Api, changes: dict[Slot, Any]) -> Response:
        """Only the changes, if the API takes that."""
        if self.call.method != "PUT" and (answer := api.send(self.call.given(changes))).succeeded:
            return answer
        repeated = {to: at(api.sent[self.kind].body, source[1:]) for to, source in self.carried.items()}
        return api.send(self.call.given({k: v for k, v in repeated.items() if v is not None} | changes))


def update_sticks(api: Api, update: Update, slot: Slot, values: list[Any], declared: bool) -> None:
    """After an accepted update, the field has its new value.

    Basis: the update's own answer showed the value, an earlier value stuck, or the spec names the field
    for updates in particular.
    """
    api.own(update.kind, update.start)
    name = slot[-1]
    for value in api.fill(values):
        document = api.read(update.kind)
        before, is_shown = find(document, name), any(name in each for _, each in objects(document))
        if same(value, before):
            continue
        if not (answer := update.send(api, {slot: value})).succeeded or not is_shown:
            return
        promised = declared or same(value, find(answer.json, name))
        if not eventually(lambda: not same(before, api.value(update.kind, slot)), 2 * promised):  # noqa: B023
            if promised:
                raise Defect(f"Setting {name} to {value!r} was accepted, but it is still {before!r}.")
            return  # it may be fixed at creation
        declared = True


def update_leaves_the_rest(api: Api, update: Update, slot: Slot, value: Any) -> None:
    """Updating one field leaves the others as they were.

    Basis: a partial update changes what it names (RFC 5789); a whole one repeated the other values.
    """
    api.own(kind := update.kind)
    defaults = api.read(kind)
    api.own(kind, update.start)
    before = api.read(kind)
    if not update.send(api, {slot: value}).succeeded:
        return
    after = api.read(kind)
    for source in update.carried.values() if update.call.method == "PUT" else update.start:
        name, written = source[-1], at(api.sent[kind].body, source[1:])
        old, new = find(before, name), find(after, name)
        was_reset = new in (None, "", 0, find(defaults, name))  # any other value may be derived
        if after and name != slot[-1] and same(written, old) and not same(old, new) and was_reset:
            raise Defect(f"After an update of {slot[-1]}, {name} went from {old!r} to {new!r}.")


def refusal_changes_nothing(api: Api, update: Update, slot: Slot, value: Any, wrong: dict[Slot, Any]) -> None:
    """An update that is refused changes nothing.

    Basis: an update is applied wholly or not at all (RFC 5789, section 2).
    """
    api.own(update.kind)
    before, value = api.value(update.kind, slot), api.fill(value)
    answer = update.send(api, {slot: value} | wrong)
    if is_refusal(answer) and not same(value, before) and same(value, api.value(update.kind, slot)):
        raise Defect(f"The update was answered {answer.status}, yet {slot[-1]} is now {value!r}.")
