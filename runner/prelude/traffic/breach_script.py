#!/usr/bin/env python3
"""Prints its signature and exits 1 while an answer of PRELUDE_TARGET breaks HTTP in the way that CASE names.

Prelude's proxy mends such an answer, and names the breach in a header or a trailer. So this runs only in a
sandbox: use `prelude replay`.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

CASE: dict[str, Any] = {}


@dataclass
class Answer:
    status: int
    head: str
    body: bytes

    def values(self, name: str) -> list[str]:
        return re.findall(rf"(?im)^{name}: ([^\r\n]*)", self.head)


def filled(text: str) -> bytes:
    """With each credential's placeholder."""
    return re.sub(r"\$\{(PRELUDE_SECRET_\w+)\}", lambda m: os.environ.get(m[1], ""), text).encode("latin-1")


def send(request: dict[str, Any], made: str = "") -> Answer:
    """`made` is the id of the object that this script made."""
    origin = CASE["origin"] or "://".join(urlsplit(os.environ["PRELUDE_TARGET"])[:2])
    url = origin + request["path"].replace("{id}", quote(made, safe="")) + request["query"]
    with tempfile.TemporaryDirectory() as folder:
        head, body = Path(folder, "head"), Path(folder, "body")
        argv: list[str | bytes] = ["curl", "-sg", "--path-as-is", "-m", "15", f"-D{head}", f"-o{body}"]
        argv += ["--compressed"] * any(each.lower().startswith("accept-enc") for each in request["headers"])
        argv += ["--head"] if request["method"] == "HEAD" else ["--request", request["method"]]
        argv += [word for each in request["headers"] for word in (b"--header", filled(each))]
        if request["body"] or request["method"] not in ("GET", "HEAD", "DELETE"):
            argv += ["--data-binary", "@-"]
        subprocess.run([*argv, "--url", url], input=filled(request["body"]), check=False)
        text, content = (each.read_bytes() if each.exists() else b"" for each in (head, body))
    statuses = re.findall(rb"(?m)^HTTP/1\.\d ([2-9]\d\d)(?! Connection established)", text)
    if not statuses or re.search(rb"(?m)^Prelude-(Error|Refusal):", text):
        sys.exit(f"Could not tell: the target did not answer {request['method']} {url}.")
    return Answer(int(statuses[-1]), text.decode("latin-1"), content)


def id_in(answer: Answer) -> str:
    try:
        document = json.loads(answer.body)
        document = document["data"] if isinstance(document.get("data"), dict) else document
        return next(str(document[key]) for key in ("id", "uuid", "pk", "_id") if key in document)
    except (ValueError, AttributeError, StopIteration):
        places = answer.values("location") if answer.status == 201 else []
        return urlsplit("".join(places[:1])).path.rstrip("/").rpartition("/")[2]


def may_delete() -> bool:
    return "destructive" in json.loads(os.environ["PRELUDE_SCOPE"])["allowed"]


def main() -> None:
    if "PRELUDE_SCOPE" not in os.environ:
        sys.exit("Could not tell: only Prelude's proxy names a breach. Run this with `prelude replay`.")
    request, first, made = CASE["request"], None, ""
    if CASE["first"]:
        first = send(CASE["first"])
        if first.status >= 300 or not (made := id_in(first)):
            sys.exit(f"Could not tell: making an object of its own was answered {first.status}.")
    answer = send(request, made)
    # Any other status may name an object that was there before.
    if CASE["last"] and (first or answer).status == 201 and (made := id_in(first or answer)) and may_delete():
        send(CASE["last"], made)
    if CASE["breach"] in [each.split()[0] for each in answer.values("prelude-breach")]:
        print(f"{request['method']} {request['path']} was answered {answer.status}.")
        print(CASE["signature"])
        sys.exit(1)
    if answer.status // 100 != CASE["status"] // 100:
        sys.exit(f"Could not tell: it was answered {answer.status}, where {CASE['status']} had the breach.")


if __name__ == "__main__":
    main()
