"""What was changed shows everywhere, and what was deleted or cancelled stays so."""

import time
from typing import Any

from logic.listing import Listing, Row, walk
from logic.session import Api, Call, Defect, Inconclusive, Slot, at, eventually, find


def listed(api: Api, kind: str, listing: Listing) -> Row | None:
    rows = walk(api, listing).rows
    return next((row for row in rows if str(row.get(listing.key)) == str(api.ids[kind])), None)


def delete(api: Api, kind: str) -> int:
    call = api.kinds[kind].delete
    answer = api.send(call) if call else None
    if not answer or not answer.ok or answer.status == 202:
        raise Inconclusive(f"a {kind} could not be deleted at once")
    return answer.status


def deleted_is_gone(api: Api, kind: str) -> None:
    """What was deleted can no longer be read, or is marked as deleted.

    Basis: the deletion was accepted (RFC 9110, section 9.3.5).
    """
    api.own(kind)
    delete(api, kind)
    if api.read(kind) is None:
        return
    api.own(kind)
    time.sleep(1)  # so that a change is not the new object's own settling
    before = api.read(kind)
    status = delete(api, kind)
    if before is not None and not eventually(lambda: api.read(kind) != before):
        raise Defect(f"The deletion was answered {status}, but the {kind} reads exactly as before.")


def deleted_is_unlisted(api: Api, kind: str, listing: Listing) -> None:
    """What was deleted is no longer listed, or is marked as deleted.

    Basis: the deletion was accepted, and the object itself is gone.
    """
    api.own(kind)
    if (before := listed(api, kind, listing)) is None:
        return
    delete(api, kind)
    if api.read(kind) is None and not eventually(lambda: listed(api, kind, listing) != before):
        raise Defect(f"The {kind} is gone, but the list still has its row, unchanged.")


def deleted_is_uncounted(api: Api, kind: str, counter: Call, count_at: Slot) -> None:
    """A count that rises when an object is made falls when it is deleted.

    Basis: the count is named after these objects, and followed their creation exactly.
    """

    def count() -> Any:
        return at(api.send(counter).json, count_at)

    counts = [count()]
    for _ in range(2):
        api.own(kind)
        if type(counts[-1]) is not int or count() != counts[-1] + 1:
            return
        delete(api, kind)
        if api.read(kind) is not None or eventually(lambda: count() != counts[-1] + 1, 1.5):
            return
        counts.append(counts[-1] + 1)
    raise Defect(f"Twice a {kind} was made and deleted, and {count_at[-1]} went {counts}.")


def list_shows_the_update(api: Api, kind: str, listing: Listing, call: Call, slot: Slot) -> None:
    """After an update, the list shows what the object itself shows.

    Basis: both are views of one object, and agreed before.
    """
    api.own(kind)
    name, before = slot[-1], listed(api, kind, listing)
    old = find(before, name)
    if old is None or not api.send(call.given({slot: "Changed {{tag}}"})).ok:
        return
    new = find(api.read(kind), name)
    if new not in (old, None) and not eventually(lambda: find(listed(api, kind, listing), name) != old):
        raise Defect(f"{name} is now {new!r}, but the list still says {old!r}.")


def cancelled_stays_so(api: Api, kind: str, cancel: Call, advance: Call) -> None:
    """What was cancelled cannot go on as if it had not been.

    Basis: by its name the step carries an object forward, and does not reopen one.
    """

    def state() -> Any:
        document = api.read(kind)
        return find(document, "status") or find(document, "state")

    api.own(kind)
    if not api.send(cancel).ok or "cancel" not in str(cancelled := state()).lower():
        return
    answer = api.send(advance)
    if answer.ok and "cancel" not in str(now := state()).lower():
        raise Defect(
            f"The {kind} was {cancelled!r}; the step was answered {answer.status}, and it is {now!r}."
        )
