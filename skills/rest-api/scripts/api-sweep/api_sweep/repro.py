"""Writes the script that shows a defect. Whatever came from the target or its spec goes in by `repr`."""

import re
from typing import Any

from rest.cases import TAG, Case, Own, render, sends_json
from rest.operations import noun
from rest.oracles import MAGIC, Kind, Symptom
from rest.resources import Resource
from rest.stage import Step, removal
from rest.survey import Baseline
from toolkit.scripts import SERVED
from toolkit.settings import Settings, is_under
from toolkit.wire import HEADERS, PATIENCE

_MARK = re.compile(rf"({TAG}|prelude0own\d+x)")
_MODULES = ("atexit", "http.client", "json", "os", "re", "sys", "xml.dom.minidom")
_SEND = """
def send(method, path, body=None, headers={{}}):
    connect = http.client.HTTPSConnection if TARGET.scheme == "https" else http.client.HTTPConnection
    connection = connect(TARGET.netloc, timeout={timeout:g})
    connection.request(method, {path}, body, HEADERS | headers)
    return connection.getresponse()
"""


def literal(text: str | bytes) -> str:
    """A Python literal; a long run of one character is written as a product."""
    if len(text) > 40 and text == text[:1] * len(text):
        return f"{literal(text[:1])} * {len(text)}"
    half = len(text) // 2
    if half > 40 and text[:half] == text[:1] * half and text[half:] == text[-1:] * half:
        return f"{literal(text[:half])} + {literal(text[half:])}"
    written = repr(text)
    return written.replace("'", '"') if written.count("'") == 2 and '"' not in written else written


class Script:
    def __init__(self, settings: Settings, steps: list[Step], witness: Case | None, baseline: Baseline):
        """`witness` is an ordinary request, for symptoms that a dead target would show too."""
        self._baseline = baseline
        self._settings = settings
        self._steps = steps
        self._witness = witness
        ordinary = baseline.case
        is_plain = not any(isinstance(value, Own) or TAG in str(value) for _, value in ordinary.leaves())
        self._control = ordinary if is_plain and baseline.accepted and not ordinary.operation.writes else None
        paths = [step.response.request.path for step in steps]
        paths += [render(case).path for case in (witness, self._control) if case]
        self._base = settings.base_path if all(is_under(path, settings.base_path) for path in paths) else None
        self._names: dict[str, str] = {}
        self._modules = {"http.client", "os", "re", "sys"}
        self._tagged = False

    def text(self, symptom: Symptom, signature: str, final: Resource | None) -> str:
        """`final` is what the last request creates once the defect is mended."""
        *setup, last = self._steps
        lines = []
        for step in setup:
            lines += self._set_up(step, is_odd=step.case is last.case.after)
        if self._witness:
            lines.append(f"{self._call(self._witness)}  # an ordinary request is answered")
        lines += self._check(symptom, self._call(last.case), final)
        lines += self._ending(has_body=symptom.kind not in (Kind.HANG, Kind.DROP, Kind.CRASH))
        return "\n".join([*self._head(signature), *lines]) + "\n"

    def _ending(self, has_body: bool) -> list[str]:
        """Without the defect, the request must still have got as far as the code that had it."""
        usual = self._baseline.obstacle
        if self._baseline.has_sign_in_form:
            usual = "answered with a sign-in page"
        lines = [f"served(response{', body' * has_body}{f', usual={usual!r}' * bool(usual)})"]
        if not usual:
            lines.append('assert response.status < 500, f"it was answered {response.status}"')
        if usual != "answered 403" and len(self._steps) == 1:  # a set-up has shown that the caller is let in
            is_let_in = f" or {self._call(self._control)}.status < 400" if self._control else ""
            lines.append(f'assert response.status != 403{is_let_in}, "the caller is forbidden"')
        return lines

    def _head(self, signature: str) -> list[str]:
        headers = ", ".join(f"{literal(name)}: {literal(value)}" for name, value in HEADERS.items())
        if credential := self._settings.credential:
            headers += f", {literal(credential.header)}: os.environ[{literal(credential.variable)}]"
        tag = 'TAG = "prelude" + (os.environ.get("PRELUDE_NONCE") or os.urandom(5).hex())[:9]'
        path = "path" if self._base is None else 'TARGET.path.rstrip("/") + path'
        return [
            "#!/usr/bin/env python3",
            '"""Prints the signature and exits 1 while the API at PRELUDE_TARGET has this defect."""',
            f"import {', '.join(module for module in _MODULES if module in self._modules)}",
            "from urllib.parse import urlsplit",
            "",
            f"SIGNATURE = {literal(signature)}",
            'TARGET = urlsplit(os.environ["PRELUDE_TARGET"])',
            f"HEADERS = {{{headers}}}",
            *([tag] if self._tagged else []),
            _SEND.format(timeout=PATIENCE, path=path),
            SERVED,
        ]

    def _set_up(self, step: Step, is_odd: bool) -> list[str]:
        lines = [f"response = {self._call(step.case)}"]
        if is_odd:
            lines += [
                "if response.status in (400, 422):",
                "    sys.exit(0)  # rejecting it mends the defect too",
            ]
        lines.append('assert response.status < 400, f"set-up was answered {response.status}"')
        return lines + (self._keep(step.made) if step.made else [])

    def _keep(self, resource: Resource) -> list[str]:
        if resource.locator == "tag":
            source = "TAG"
        elif resource.locator == "location":
            source = 'response.headers["Location"].rstrip("/").rpartition("/")[2]'
        else:
            self._modules.add("json")
            source = "json.load(response)" + "".join(f"[{literal(key)}]" for key in resource.locator)
        name = f"{noun(resource.item)}_id"
        if resource.item not in self._names:
            self._names[resource.item] = name + str(len(self._names)) * (name in self._names.values())
        lines = [f"{self._names[resource.item]} = {source}"]
        deleted = any(s.case.operation is resource.delete and s.response.succeeded for s in self._steps)
        if (case := removal(resource)) and not deleted:
            self._modules.add("atexit")
            lines.append(f"atexit.register(send, {self._arguments(case)})")
        return lines

    def _check(self, symptom: Symptom, call: str, final: Resource | None) -> list[str]:
        shown = ["    print(SIGNATURE)", "    sys.exit(1)"]
        tidy = []
        if final and final.delete:
            tidy = ["if response.status < 300:", *(f"    {line}" for line in self._keep(final))]
        if symptom.kind in (Kind.HANG, Kind.DROP):
            error = "TimeoutError" if symptom.kind is Kind.HANG else "ConnectionResetError"
            return ["try:", f"    response = {call}", f"except {error}:", *shown, *tidy]
        lines = [f"response = {call}"]
        if symptom.kind is Kind.CRASH:
            return [*lines, f"if response.status == {symptom.detail}:", *shown, *tidy]
        if symptom.kind is Kind.CUT:
            errors = "http.client.IncompleteRead, ConnectionResetError, TimeoutError"
            return [*lines, "try:", "    body = response.read()", f"except ({errors}):", *shown]
        if symptom.trace:
            found = f'if re.search({literal(symptom.trace.pattern)}, body.decode(errors="replace")):'
            return [*lines, "body = response.read()", found, *shown]
        return [*lines, *self._malformed(symptom.detail), *shown]

    def _malformed(self, claimed: str) -> list[str]:
        lines = ["body = response.read()"]
        declared = f'{literal(claimed.lower())} in response.getheader("Content-Type", "").lower()'
        if claimed in MAGIC:
            return [*lines, f"if {declared} and not body.startswith({literal(MAGIC[claimed])}):"]
        if claimed == "JSON":
            self._modules.add("json")
            parse, error = "json.loads(body, parse_constant=int)  # NaN is not JSON", "ValueError"
        else:
            self._modules.add("xml.dom.minidom")
            parse, error = "xml.dom.minidom.parseString(body)", "xml.parsers.expat.ExpatError"
        return [*lines, "try:", f"    if body and {declared}:", f"        {parse}", f"except {error}:"]

    def _call(self, case: Case) -> str:
        return f"send({self._arguments(case)})"

    def _arguments(self, case: Case) -> str:
        marks = {item: f"prelude0own{index}x" for index, item in enumerate(self._names)}
        request = render(case.filled(lambda value: marks[value.item] if isinstance(value, Own) else value))
        arguments = [literal(request.method), self._expression(request.path.removeprefix(self._base or ""))]
        if sends_json(case):
            self._modules.add("json")
            arguments.append(f"json.dumps({self._expression(case.parts['body'])})")
        elif request.body is not None:
            text = request.body.decode("latin-1")  # which is how http.client encodes it again
            arguments.append(self._expression(text) if _MARK.search(text) else literal(request.body))
        if request.headers:
            arguments.append(("headers=" if request.body is None else "") + self._expression(request.headers))
        return ", ".join(arguments)

    def _expression(self, value: Any) -> str:
        if isinstance(value, Own):
            return self._names[value.item]
        if isinstance(value, dict):
            return "{" + ", ".join(f"{literal(k)}: {self._expression(v)}" for k, v in value.items()) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(self._expression(item) for item in value) + "]"
        if not isinstance(value, str):
            return repr(value)
        variables = {
            f"prelude0own{index}x": f"str({name})" for index, name in enumerate(self._names.values())
        }
        self._tagged |= TAG in value
        pieces = [piece for piece in re.split(rf"({TAG}|prelude0own\d+x|a{{100,}})", value) if piece]
        return " + ".join((variables | {TAG: "TAG"}).get(p) or literal(p) for p in pieces) or '""'
