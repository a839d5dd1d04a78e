"""What a sandbox gets for each `--spec`: a spec as it is, and of a recording only its screened API."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prelude import storage
from prelude.errors import UsageError
from prelude.job import files
from prelude.job.recordings import document, har, placing, postman
from prelude.job.recordings.examples import MAX_REQUESTS, Example, mapping
from prelude.job.recordings.placing import TARGET
from prelude.job.recordings.withholding import Secrets
from prelude.project.records import NotTested
from prelude.project.redaction import Redactor
from prelude.sandbox import File
from prelude.scope import Scope, Url
from prelude.text import count, one_line

MAX_RECORDING_BYTES = 128 * 1024 * 1024
MAX_NAMED = 20
# Each costs the redactor a pass over every text.
MAX_REDACTED = 500
GRAPHQL_SUFFIXES = (".graphql", ".graphqls", ".gql", ".sdl")
KINDS = "an OpenAPI, Swagger or GraphQL schema, a Postman collection or environment, or a HAR file"

_RECORDING = re.compile(rb'_postman_|schema\.(?:get)?postman\.com|"log"\s*:\s*\{')
_VERSION = rb"""["']?(?:openapi|swagger)["']? *:"""


@dataclass(frozen=True)
class RecordedApi:
    """The operations that were recorded on one origin."""

    origin: str
    """`TARGET` for the run's own."""
    example: Url | None
    """One of its URLs, by which the scope is asked about another target."""
    content: bytes
    operations: int

    @classmethod
    def of(cls, origin: str, examples: list[Example], secrets: Secrets) -> "RecordedApi":
        written = document.write(examples, secrets)
        url = placing.url_of(examples[0]) if origin else None
        return cls(origin, url, json.dumps(written, indent=1).encode(), document.size(written))

    @property
    def path(self) -> str:
        name = re.sub(r"\W+", "-", self.origin) or "target"
        return f"/workspace/recorded/{name}.json"


class Specs:
    def __init__(
        self, given: Sequence[str], project: Path, target: Url | None, scope: Scope, redactor: Redactor
    ) -> None:
        """`given` has URLs and absolute paths. Raises `UsageError` on a file that is of no known kind."""
        self.paths: list[str] = []
        """The target's, as a tool is given them."""
        self.files: dict[str, File] = {}
        self.elsewhere: list[RecordedApi] = []
        """What was recorded on the scope's other targets."""
        self.originals: list[bytes | str] = []
        """Each that is no recording, as its content or its URL."""
        self.notes: list[str] = []
        self.gaps: list[NotTested] = []
        self._secrets = Secrets(redactor)
        recordings: dict[Path, Any] = {}
        for source in dict.fromkeys(given):
            if not (path := Path(source)).is_absolute():
                self.paths.append(source)
                self.originals.append(source)
            elif (recording := _recording(path)) is not None:
                recordings[path] = recording
            else:
                folder = f"spec-{len(self.paths) + 1}" if self.paths else "spec"
                inside, found = files.spec(path, project, folder)
                self.paths.append(inside)
                self.files |= found
                self.originals.append(found[inside.removeprefix("/workspace/")].content)
        self._convert(_read(recordings, self._secrets), target, scope)
        # The target may give one of them back.
        redactor.add([each for each in self._secrets.telling if each not in str(target)][:MAX_REDACTED])

    def _convert(self, recordings: dict[Path, list[Example]], target: Url | None, scope: Scope) -> None:
        by_origin: dict[str, list[Example]] = defaultdict(list)
        for path, examples in recordings.items():
            placed = placing.place(examples, target, scope)
            gaps = [
                NotTested(what=f"{count(number, 'request')} of {path.name} to {self._host(origin)}", why=why)
                for (origin, why), number in placed.left_out.most_common(MAX_NAMED)
            ]
            if not placed.by_origin:
                why = (
                    f"{gaps[0].what}: {gaps[0].why}"
                    if gaps
                    else "Files, beacons and paths that answered 404 do not count"
                )
                raise UsageError(f"{path} has no request to test. {why}.")
            self.gaps += gaps
            if placed.moved:
                self.notes.append(
                    f"The requests of {path.name} to {self._host(placed.moved)} go to the target."
                )
            for origin, its_own in placed.by_origin.items():
                by_origin[origin] += its_own
        for origin, examples in by_origin.items():
            api = RecordedApi.of(origin, examples, self._secrets)
            if len(api.content) > files.MAX_SPEC_FILE_BYTES:
                raise UsageError("The recorded requests make too large a spec. Give --spec fewer of them.")
            self.files[api.path.removeprefix("/workspace/")] = File(api.content)
            self.paths.append(api.path) if origin == TARGET else self.elsewhere.append(api)
        if recordings and self._secrets.telling:
            self.notes.append(
                "The recorded secrets are not used. Prelude signs in with the scope's credentials."
            )

    def _host(self, origin: str) -> str:
        is_shown = self._secrets.allows_name(origin) and origin not in self._secrets.telling
        return (one_line(origin) or "the target") if is_shown else "a host whose name may be secret"


def _recording(path: Path) -> Any:
    """Its content, or None for a spec. Whatever is neither may hold secrets too, and is refused."""
    if path.suffix.lower() in GRAPHQL_SUFFIXES:
        return None
    content = storage.read(path, MAX_RECORDING_BYTES)
    try:
        parsed = postman.unwrapped(json.loads(content))
    except (ValueError, RecursionError) as error:
        # Without its NULs, UTF-16 reads like the rest.
        plain = content.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
        if _is_yaml_spec(plain):
            return None
        if _RECORDING.search(plain) or plain.lstrip().startswith(b"{"):
            raise UsageError(f"{path} is not valid JSON: {one_line(str(error))}.") from None
        parsed = None
    keys = mapping(parsed).keys()
    if keys & {"openapi", "swagger", "__schema"} or "__schema" in mapping(mapping(parsed).get("data")):
        return None
    if har.is_archive(parsed) or postman.is_collection(parsed) or postman.is_environment(parsed):
        return parsed
    if {"requests", "order"} <= keys:
        raise UsageError(f"{path} is a Postman collection of version 1. Export it again as Collection v2.1.")
    raise UsageError(f"Cannot read the spec {path}. Give --spec {KINDS}.")


def _is_yaml_spec(content: bytes) -> bool:
    """Its version stands at the top level. YAML is parsed only in a sandbox."""
    if not (first := re.search(rb"(?m)^( {0,99})([^\s#%-])", content)):
        return False
    if first[2] == b"{":
        return bool(re.search(_VERSION, content)) and not _RECORDING.search(content)
    return bool(re.search(rb"(?m)^" + first[1] + _VERSION, content))


def _read(recordings: dict[Path, Any], secrets: Secrets) -> dict[Path, list[Example]]:
    environment: dict[str, str] = {}
    shared: dict[str, str] = {}
    examples: dict[Path, list[Example]] = {}
    for content in filter(postman.is_environment, recordings.values()):
        is_global = content.get("_postman_variable_scope") == "globals"
        (shared if is_global else environment).update(postman.variables(content["values"], secrets))
    for path, content in recordings.items():
        if har.is_archive(content):
            _limit(path, len(content["log"]["entries"]))
            examples[path] = har.read(content["log"]["entries"], secrets)
        elif postman.is_collection(content):
            examples[path] = found = []
            try:
                for example in postman.Collection(content, environment, shared, secrets).examples():
                    found.append(example)
                    _limit(path, len(found))
            except postman.TooLarge:
                most = postman.MAX_EXPANDED_CHARS >> 20
                raise UsageError(f"The variables of {path} expand to over {most} MB.") from None
        elif not any(map(postman.is_collection, recordings.values())):
            raise UsageError(
                f"{path} is a Postman environment. Name its collection too, with another --spec."
            )
    return examples


def _limit(path: Path, requests: int) -> None:
    if requests > MAX_REQUESTS:
        raise UsageError(f"{path} has over {MAX_REQUESTS:,} requests. Export a part of it.")
