"""Fuzzes the readers of a Compose file and of an env file.

    python tests/fuzz/fuzz_compose.py -max_total_time=600 [CORPUS_FOLDER]

An input is a Compose file, and after a NUL its `.env`. Bad input may raise only the documented error.
"""

import tempfile
from pathlib import Path

import atheris
from corpus import fuzz

with atheris.instrument_imports(include=["prelude.targets.compose"]):
    from prelude.errors import UsageError
    from prelude.targets.compose.loading import Loader
    from prelude.targets.compose.plan import Plan
    from prelude.text import printable

SEEDS = [
    b"x-a: &a {build: ., restart: 'on-failure:2', env_file: [.env, {path: b, required: false}]}\n"
    b"services:\n  web:\n    <<: *a\n    command: a 'b c'\n    environment: [A, 'B=${A:-${C:+$$}}']\n"
    b"    ports: ['1:2/tcp', {target: 3}]\n    depends_on: {db: {condition: service_healthy}}\n"
    b"    networks: {n: {aliases: [x]}}\n  db:\n    image: db\n    healthcheck: {test: a, interval: 1m2s}\n"
    b"networks: {n: {external: true}}\n\0export A='1'\nB=\"a\\n$A\" # c\nC\n",
    b"services:\n  web: {extends: {service: b}, volumes: !override ['./a:/b:ro', 'v:/v', /c], tmpfs: /t}\n"
    b"  b: {image: b, secrets: [s], configs: [{source: c, target: /c}], user: !reset null, links: []}\n"
    b"volumes: {v: }\nsecrets: {s: {file: .env}}\nconfigs: {c: {content: a}}\ninclude: []\n",
    b"include: [{path: [.env], project_directory: .}]\n\0services: {web: {image: a, deploy: {replicas: 1}}}",
]


def check(root: Path, data: bytes) -> None:
    compose, _, env = data.partition(b"\0")
    (root / "compose.yaml").write_bytes(compose)
    (root / ".env").write_bytes(env)
    try:
        plan = Plan(Loader(root / "compose.yaml", {}), "web", 80)
    except UsageError as error:
        assert printable(str(error)) == str(error)
        return
    for member in plan.members.values():
        assert all(isinstance(each, bytes) or each.is_relative_to(root) for each in member.copies.values())


def main() -> None:
    with tempfile.TemporaryDirectory() as root:
        fuzz(lambda data: check(Path(root), data), SEEDS)


if __name__ == "__main__":
    main()
