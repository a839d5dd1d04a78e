"""What the API refuses in sequence, it refuses at once too."""

import time
from typing import Any

from toolkit.proof import Defect

from logic.session import Api, Call, Slot, is_refusal

CROWD = 6
ROUNDS = 2


def survivors(api: Api, kind: str, made: list[Any]) -> list[Any]:
    """Those that can still be read once the API has had time to weed out doubles."""
    time.sleep(1)
    if api.types[kind].read is None:
        return made
    return [api.ids[kind] for api.ids[kind] in made if api.read(kind) is not None]


def made_at_once(api: Api, kind: str, changes: dict[Slot, Any]) -> list[Any]:
    for _ in range(ROUNDS):
        api.ids.clear()
        answers = api.at_once(api.creation(kind, changes), CROWD)
        made = list(dict.fromkeys(api.adopt(kind, answer) for answer in answers if answer.succeeded))
        if len(made) > 1 and len(made := survivors(api, kind, made)) > 1:
            return made
    return []


def doubles(kind: str, made: list[Any]) -> str:
    return f"Of {CROWD} equal requests at once, {len(made)} made a {kind} each, with the ids {made}."


def stays_unique(api: Api, kind: str) -> None:
    """Of equal creations sent at once, one is accepted.

    Basis: sent one after the other, the second is refused.
    """
    if (first := api.make(kind)).status == 202 or not first.succeeded:
        return  # what is only queued may yet be turned down
    second = api.send(api.sent[kind])
    api.adopt(kind, second)
    if is_refusal(second) and (made := made_at_once(api, kind, {})):
        raise Defect(f"In sequence the second is answered {second.status}. {doubles(kind, made)}")


def repeats_once(api: Api, kind: str, key: Slot, at_once: bool) -> None:
    """Requests with one idempotency key make one object.

    Basis: the spec offers the key, whose purpose is that a retry does no harm.
    """
    first = api.own(kind, {key: "{{tag}}"})
    second = api.adopt(kind, api.send(api.sent[kind]))
    if second not in (first, None):
        if not at_once:
            raise Defect(f"The same request with the same key made the ids {first} and then {second}.")
    elif at_once and (made := made_at_once(api, kind, {key: "{{tag}}"})):
        raise Defect(f"In sequence the key makes one {kind}. {doubles(kind, made)}")


def happens_once(api: Api, kind: str, action: Call) -> None:
    """Of equal requests for a step that can be taken once, one is accepted.

    Basis: sent one after the other, the second is refused.
    """
    api.own(kind)
    first, second = api.send(action), api.send(action)
    if not first.succeeded or first.status == 202 or not is_refusal(second):
        return
    for _ in range(ROUNDS):
        api.ids.clear()
        api.own(kind)
        if (accepted := sum(answer.succeeded for answer in api.at_once(action, CROWD))) > 1:
            raise Defect(f"In sequence the second gets {second.status}; at once, {accepted} were accepted.")
