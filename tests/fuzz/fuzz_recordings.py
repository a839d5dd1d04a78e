"""Fuzzes the readers of Postman collections and HAR files.

    python tests/fuzz/fuzz_recordings.py -max_total_time=600

An input is tried as a whole file, and as each part of a request. Bad input may raise only the documented
error, and a known secret never comes out.
"""

import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
from corpus import fuzz

sys.path.append(str(Path(__file__).parents[2]))

with atheris.instrument_imports(include=["prelude.job.recordings", "prelude.job.specs"]):
    from prelude.job.specs import Specs

from prelude.errors import UsageError
from prelude.project.redaction import Redactor
from prelude.scope import Scope, parse_url
from tests.recordings import archive, collection, entry, environment, request, save

TARGET, SECRET = "http://localhost:8000", "made4up9word"
SCOPE = Scope.model_validate({"targets": [{"host": TARGET}, {"host": "*.shop.example"}]})
FOLDER = tempfile.TemporaryDirectory()


def read(*documents: object) -> None:
    folder = Path(FOLDER.name)
    given = save(folder, *documents, environment(token=SECRET), collection(request("GET /a")))
    with suppress(UsageError):
        specs = Specs(given, folder, parse_url(TARGET), SCOPE, Redactor())
        for name, file in specs.files.items():
            if name.startswith("recorded/"):
                assert json.loads(file.content)["paths"] and SECRET.encode() not in file.content


def check(data: bytes) -> None:
    read(data)
    url, body, header = [*data.decode(errors="replace").split("\n", 2), "", ""][:3]
    headers = dict([header.partition(":")[::2]])
    item = request(f"POST {url}", {"mode": "raw", "raw": body}, headers)
    read(collection(item, a=header), archive(entry(f"POST {url}", {"mimeType": "", "text": body}, headers)))


def seeds() -> list[bytes]:
    url = {"host": ["{{a}}"], "path": ["b", ":c"], "query": [{"key": "d", "value": "{{token}}"}]}
    return [
        json.dumps(collection({"item": [request("PUT x", {"a": [1.5]}, url=url)]})).encode(),
        json.dumps(archive(entry(f"POST {TARGET}/a/1?b=c", {"d": None}, answer=[{"id": 1}]))).encode(),
        b'{{a}}/b/:c/{{token}}?d={{token}}\n{"e": {{f}}, /* g */ "{{token}}": ["{{token}}"],}\nX-H:{{token}}',
        f"https://u:p@api.shop.example/a/{SECRET}.json\na={SECRET}\nContent-Type:multipart/form-data".encode(),
    ]


if __name__ == "__main__":
    fuzz(check, seeds())
