"""One user's objects, tried as another user and as nobody."""

import time
from dataclasses import replace

from toolkit.proof import Defect

from logic.listing import Listing, Refused, listed, walk
from logic.session import Api, Call

DENIED = (401, 403, 404)


def why_private(api: Api, kind: str, listing: Listing | None, user: int | None) -> str | None:
    """How the API itself shows that the newest object is not this user's to see."""
    read, made = api.types[kind].read, str(api.ids[kind])
    if read and api.send(read).succeeded and (status := api.send(read.by(user)).status) in DENIED:
        return f"reading it is answered {status}"
    # A long random id may be meant as a link to share.
    if not listing or len(made) >= 20 or not listed(api, listing):
        return None
    try:
        theirs = walk(api, replace(listing, call=listing.call.by(user)))
    except Refused:
        status = api.send(listing.call.by(user)).status
        return f"listing it is answered {status}" if user is None and status in DENIED else None
    return "their list leaves it out" if theirs.complete and made not in theirs.by_key else None


def stranger_cannot_read(api: Api, kind: str, call: Call, user: int | None, listing: Listing | None) -> None:
    """An object that the API keeps from a user in one place is kept from them in all.

    Basis: its own list or read leaves the object out for that user (OWASP API1:2023).
    """
    api.own(kind)
    owners, theirs = api.send(call), api.send(call.by(user))
    if theirs.succeeded and theirs.text != owners.text:  # a new object may still be settling
        time.sleep(1)
        owners, theirs = api.send(call), api.send(call.by(user))
    tells = api.tag in owners.text or (owners.json and str(api.ids[kind]) in owners.text)
    sees_it = owners.succeeded and theirs.succeeded and tells and theirs.text == owners.text
    if sees_it and (why := why_private(api, kind, listing, user)):
        raise Defect(f"For this caller {why}, yet here they get what its owner gets.")


def changes(api: Api, kind: str, call: Call) -> bool:
    """Whether a call is accepted, and changes a new object."""
    api.own(kind)
    time.sleep(1)  # so that a change is not the new object's own settling
    before = api.read(kind)
    return api.send(call).succeeded and before is not None and api.read(kind) != before


def stranger_cannot_change(api: Api, kind: str, call: Call, user: int | None, rows: Listing | None) -> None:
    """Only those whom an object belongs to can change it.

    Basis: the API keeps the object from that caller elsewhere, or lets them create none (OWASP API1:2023).
    """
    api.own(kind)
    why = why_private(api, kind, rows, user)
    if not api.send(call.by(user)).succeeded:
        return
    if not why and user is None:
        api.adopt(kind, attempt := api.send(api.creation(kind).by(None)))
        why = f"creating one is answered {attempt.status}" if attempt.status in (401, 403) else None
    if why and changes(api, kind, call.by(user)):
        raise Defect(f"For this caller {why}, yet this was accepted and changed the {kind}.")
