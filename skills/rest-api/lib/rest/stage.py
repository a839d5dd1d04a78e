"""Plays cases: makes the objects that they name, keeps account of them, and removes them again."""

import itertools
import random
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from toolkit import caution
from toolkit.client import Client
from toolkit.errors import OutOfTime
from toolkit.exchange import Request, Response
from toolkit.wire import PATIENCE

from rest.cases import TAG, Case, Own, blank, render
from rest.operations import Operation
from rest.resources import Catalogue, Resource, read_id
from rest.safety import writes_only_its_own

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_LEAST_CLEAN_UP = 1.0  # seconds, since a busy machine takes some to stop the work and start the deletions


class Unplayable(Exception):
    """A case cannot be sent: it is unsafe, or the data that it needs could not be made."""


@dataclass(frozen=True)
class Step:
    case: Case
    response: Response
    made: Resource | None


@dataclass(frozen=True, eq=False)
class _Made:
    by: Operation
    removal: Request


@dataclass
class Scene:
    """The objects that a series of cases shares, and the steps of the latest."""

    tag: str = ""
    ids: dict[str, Any] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    made: list[_Made] = field(default_factory=list)


def removal(resource: Resource) -> Case | None:
    if resource.delete is None:
        return None
    return blank(resource.delete).put(("path",), {n: Own(item) for n, item in resource.delete.items.items()})


class Stage:
    def __init__(self, client: Client, catalogue: Catalogue) -> None:
        self.client = client
        self.catalogue = catalogue
        self.tag_prefix = "prelude" + client.settings.nonce[:5].ljust(5, "0")
        self.left: Counter[Operation] = Counter()  # creations that have not been undone
        self._standing: dict[_Made, None] = {}
        # Another tool has the same nonce, and a name that it left behind would be refused as taken.
        self._serial = itertools.count(random.randrange(36**4))
        self._lock = threading.Lock()

    @property
    def clean_up_time(self) -> float:
        each = 1.2 / self.client.settings.scope.max_rps + self.client.latency
        return max((len(self._standing) + 2) * each, _LEAST_CLEAN_UP if self.catalogue.resources else 0)

    @contextmanager
    def scene(self) -> Iterator[Scene]:
        scene = Scene()
        try:
            yield scene
        finally:
            self.clear(scene)

    def play(self, case: Case, scene: Scene, timeout: float = PATIENCE) -> Response:
        serial = next(self._serial)
        scene.tag = self.tag_prefix + "".join(_DIGITS[serial // 36**n % 36] for n in (3, 2, 1, 0))
        scene.steps = []
        if case.after and not self._step(case.after, scene, PATIENCE).accepted:
            raise Unplayable("the first of two requests was not accepted")
        return self._step(case, scene, timeout)

    def adopt(self, resource: Resource, response: Response, scene: Scene) -> bool:
        """Take the object that a creation answered with as our own, unless it may have been there before."""
        identifier = read_id(resource.locator, response, scene.tag)
        if identifier is None or self.catalogue.existed(resource.item, identifier):
            return False
        tagged = resource.locator == "tag" or scene.tag in response.text
        if not (response.status == 201 or tagged or resource.mints_ids):
            return False
        scene.ids[resource.item] = identifier
        if case := removal(resource):
            made = _Made(resource.create.operation, self._request(case, scene))
            scene.made.append(made)
            with self._lock:
                self._standing[made] = None
        return True

    def clear(self, scene: Scene) -> None:
        scene.ids.clear()
        while scene.made:
            self._remove(scene.made.pop(), self.client)

    def clear_all(self, client: Client) -> None:
        with suppress(OutOfTime):
            for made in reversed(list(self._standing)):
                self._remove(made, client)

    def leftovers(self, owner: str) -> list[tuple[str, str]]:
        """The entry under "not tested" for the objects that were made and not removed."""
        left = {operation: count for operation, count in self.left.copy().items() if count > 0}
        if not left:
            return []
        counts = ", ".join(f"{count} from {operation.label}" for operation, count in left.items())
        if standing := [made.removal.path for made in self._standing.copy()]:
            why = "the target did not take the deletions before the end"
            counts += f"; to delete: {', '.join(standing)}"
        elif "destructive" in self.client.settings.scope.allowed:
            why = "the API did not delete them"
        else:
            why = "the scope does not allow `destructive`"
        text = f"{why}; left behind, tagged {self.tag_prefix} where a field could hold it: {counts}"
        return [(f"Clean-up of {owner}'s data", text)]

    def _step(self, case: Case, scene: Scene, timeout: float) -> Response:
        if not writes_only_its_own(case):
            raise Unplayable("it would change something that the sweep did not create")
        for _, value in case.leaves():
            if isinstance(value, Own) and value.item not in scene.ids:
                self._step(self.catalogue.resources[value.item].create, scene, PATIENCE)
                if value.item not in scene.ids:
                    raise Unplayable(f"could not create {value.item}")
        response = self._send(case, scene, timeout)
        if response.detail == caution.WHY:
            raise Unplayable(caution.WHY)
        made = None
        if response.succeeded:
            resource = self.creates(case)
            made = resource if resource and self.adopt(resource, response, scene) else None
            if resource or (case.operation.method == "POST" and response.status == 201):
                with self._lock:
                    self.left[case.operation] += 1
            if case.operation.method == "DELETE":
                self._forget(response.request, scene)
        scene.steps.append(Step(case, response, made))
        return response

    def _send(self, case: Case, scene: Scene, timeout: float) -> Response:
        return self.client.send(self._request(case, scene), timeout)

    def creates(self, case: Case) -> Resource | None:
        operation = case.operation
        if operation.method == "PUT" and TAG not in case.parts["path"].values():
            return None
        resource = self.catalogue.resources.get(
            operation.shape + ("" if operation.method == "PUT" else "/{}")
        )
        return resource if resource and resource.create.operation is operation else None

    def _request(self, case: Case, scene: Scene) -> Request:
        def fill(value: Any) -> Any:
            if isinstance(value, Own):
                return scene.ids[value.item]
            return value.replace(TAG, scene.tag) if isinstance(value, str) else value

        request, named = render(case.filled(fill)), case.parts["path"].values()
        is_own = bool(named) and all(isinstance(value, Own) or value == TAG for value in named)
        return replace(request, cleared=request.path if is_own else case.operation.prefix)

    def _forget(self, deletion: Request, scene: Scene) -> None:
        # Some stores give a freed id to the next object, which may be someone else's.
        for made in [m for m in scene.made if m.removal.path == deletion.path.partition("?")[0]]:
            scene.made.remove(made)
            self._settle(made, gone=True)

    def _remove(self, made: _Made, client: Client) -> None:
        if made in self._standing:
            response = client.send(made.removal)
            if not response.status or response.obstacle:
                return  # it stays standing, for one more try at the end
            self._settle(made, gone=response.succeeded or response.status in (404, 410))

    def _settle(self, made: _Made, gone: bool) -> None:
        with self._lock:
            if made in self._standing:
                del self._standing[made]
                self.left[made.by] -= gone
