"""Words the script that shows a defect. Whatever came from the target or its spec goes in by `repr`."""

from typing import Any

from rest.cases import TAG, Case, Own, render
from rest.operations import noun
from rest.oracles import Symptom
from rest.resources import Resource
from rest.stage import Stage, Step, removal
from rest.survey import Baseline
from toolkit.settings import is_under

_SCRIPT = """
from api_sweep.replay import Replay, must_not
from toolkit.proof import prove, served

api = Replay({credentials!r}, tag={tag!r}, relative={relative})


def check():
    {lines}


prove({signature!r}, check)
"""
_IDS = {"tag": "api.tag", "location": 'response.headers["location"].rstrip("/").rpartition("/")[2]'}


def script(
    stage: Stage,
    steps: list[Step],
    symptom: Symptom,
    signature: str,
    baseline: Baseline,
    witness: Case | None,
) -> str:
    """`witness` is an ordinary request, for symptoms that a dead target would show too."""
    *setup, last = steps
    control = baseline.case if baseline.case.is_plain_read and baseline.accepted else None
    base = stage.client.settings.base_path
    paths = [step.response.request.path for step in steps] + [render(c).path for c in (witness, control) if c]
    relative = all(is_under(path, base) for path in paths)
    final = stage.creates(last.case)
    items = dict.fromkeys(each.item for each in (*(step.made for step in setup), final) if each)
    marks = {item: f"{noun(item).upper()}_{n}_ID" for n, item in enumerate(items, start=1)}

    def arguments(case: Case) -> list[Any]:
        request = render(case.filled(lambda value: marks[value.item] if isinstance(value, Own) else value))
        whole = [request.method, request.path.removeprefix(base * relative), request.headers, request.body]
        return whole[: 4 if request.body is not None else 3 if request.headers else 2]

    def send(case: Case) -> str:
        return f"api.send({', '.join(map(repr, arguments(case)))})"

    def keep(made: Resource) -> str:
        keys = made.locator
        read = _IDS[keys] if isinstance(keys, str) else "response.json" + "".join(f"[{k!r}]" for k in keys)
        undo = (case := removal(made)) and arguments(case)[1]
        return f"api.keep(response, {marks[made.item]!r}, lambda: {read}, removal={undo!r})"

    usual = "answered with a sign-in page" if baseline.has_sign_in_form else baseline.obstacle
    lines = []
    for step in setup:
        lines.append(f"response = {send(step.case)}")
        if step.case is last.case.after:
            lines += ["if response.status in (400, 422):", "    return  # rejecting it mends the defect too"]
        lines += ["served(response, below=400)", *([keep(step.made)] if step.made else [])]
    if witness:
        lines.append(f'assert {send(witness)}.status, "an ordinary request is not answered either"')
    lines.append(f"response = {send(last.case)}")
    if final and final.delete and not last.response.succeeded:  # it will, once the defect is mended
        lines.append(keep(final))
    lines.append(f"must_not(response, {symptom.kind.value!r}, {symptom.detail!r}, usual={usual!r})")
    if usual != "answered 403" and not setup:  # a set-up has shown that the caller is let in
        is_let_in = f" or {send(control)}.accepted" if control else ""
        lines.append(f'assert response.status != 403{is_let_in}, "the caller is forbidden"')
    given = {"credentials": stage.client.credentials[:1], "tag": TAG, "relative": relative}
    return _SCRIPT.format(lines="\n    ".join(lines), signature=signature, **given)
