"""One user's objects, tried as another user and as nobody."""

import time
from dataclasses import replace

from logic.listing import Listing, Refused, walk
from logic.session import Api, Call, Defect

DENIED = (401, 403, 404)


def why_private(api: Api, kind: str, listing: Listing | None, user: int | None) -> str | None:
    """How the API itself shows that the newest object is not this user's to see."""
    read, made = api.kinds[kind].read, str(api.ids[kind])
    if read and api.send(read).ok and (status := api.send(read.by(user)).status) in DENIED:
        return f"reading it is answered {status}"
    # A long random id may be meant as a link to share.
    if (
        not listing
        or len(made) >= 20
        or made not in (str(r.get(listing.key)) for r in walk(api, listing).rows)
    ):
        return None
    try:
        theirs = walk(api, replace(listing, call=listing.call.by(user)))
    except Refused:
        status = api.send(listing.call.by(user)).status
        return f"listing it is answered {status}" if user is None and status in DENIED else None
    hidden = theirs.complete and made not in (str(row.get(listing.key)) for row in theirs.rows)
    return "their list leaves it out" if hidden else None


def stranger_cannot_read(api: Api, kind: str, listing: Listing | None, call: Call, user: int | None) -> None:
    """An object that the API keeps from a user in one place is kept from them in all.

    Basis: its own list or read leaves the object out for that user (OWASP API1:2023).
    """
    api.own(kind)
    owners, theirs = api.send(call), api.send(call.by(user))
    if theirs.ok and theirs.text != owners.text:  # a new object may still be settling
        time.sleep(1)
        owners, theirs = api.send(call), api.send(call.by(user))
    tells = api.tag in owners.text or (owners.json and str(api.ids[kind]) in owners.text)
    sees_it = owners.ok and theirs.ok and tells and theirs.text == owners.text
    if sees_it and (why := why_private(api, kind, listing, user)):
        raise Defect(f"For this caller {why}, yet here they get what its owner gets.")


def stranger_cannot_change(
    api: Api, kind: str, listing: Listing | None, call: Call, user: int | None, promised: bool
) -> None:
    """Only those whom an object belongs to can change it.

    Basis: the API keeps the object from that caller elsewhere, lets them create none, or says that the
    step is the owner's (OWASP API1:2023).
    """
    api.own(kind)
    why = why_private(api, kind, listing, user)
    if not api.send(call.by(user)).ok:
        return
    if not (why or promised or user is None):
        return  # the two may share it
    api.own(kind)
    time.sleep(1)  # so that a change is not the new object's own settling
    before = api.read(kind)
    answer = api.send(call.by(user))
    if before is None or not answer.ok or api.read(kind) == before:
        return
    if not why and user is None:
        attempt = api.send(api.creation(kind).by(None))
        api.adopt(kind, attempt)
        why = f"creating one is answered {attempt.status}" if attempt.status in (401, 403) else None
    if why or promised:
        why = why or "the spec reserves it for the owner"
        raise Defect(f"For this caller {why}, yet this was answered {answer.status} and changed the {kind}.")


def role_is_required(api: Api, read: Call, user: int | None, witnesses: list[Call]) -> None:
    """What the spec reserves for a role is refused to a caller without it.

    Basis: the caller has no credential, or is forbidden another operation of that role (OWASP API5:2023).
    """
    answer = api.send(read.by(user))
    if not answer.ok or not answer.json:
        return
    if user is None:
        raise Defect(f"With no credential, it was answered {answer.status}: {answer.text[:200]}")
    for witness in witnesses:
        if api.send(witness := api.fill(witness).by(user)).status == 403:
            raise Defect(
                f"{witness.method} {witness.path} forbids this caller, who gets: {answer.text[:200]}"
            )
