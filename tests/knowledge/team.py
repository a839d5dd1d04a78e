"""Installations and people that share one real bare repository."""

import json
import os
import subprocess

from prelude.knowledge import edits
from prelude.knowledge.base import KnowledgeBase
from prelude.knowledge.lessons import Evidence, Lesson, new_id
from prelude.knowledge.sharing import Sharing
from prelude.knowledge.skills import load
from prelude.settings import Settings

SECONDS = 120
# As on a CI machine, git knows no user.
ENVIRON = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
TOOL = {
    "run": b"#!/bin/sh\necho run\n",
    "selfcheck": b"#!/bin/sh\ntrue\n",
    "README.md": b"# probe\n\nProbes things.\n\n## Known failures\n\nNone.\n",
}


def git(folder, *arguments, stdin=None):
    command = ["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.test", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=ENVIRON, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def evidence(project="p-1", finding="f-001", **more):
    return Evidence(project=project, report="reports/r.md", finding=finding, at="2026-10-27", **more)


def lesson(title="Cancel twice", **fields):
    defaults = {"applies_when": "Orders can be cancelled", "guidance": "Cancel, and cancel again."}
    return Lesson(**{"id": new_id(), "title": title, "evidence": [evidence()]} | defaults | fields)


class Home:
    def __init__(self, path, environ=None, **kb):
        self.path, self.folder, self.set_aside = path, path / "kb", []
        self.environ = ENVIRON | (environ or {})
        path.mkdir(exist_ok=True)
        if kb:
            self.configure(**kb)

    def configure(self, **kb):
        (self.path / "config.json").write_text(json.dumps({"kb": kb}, default=str))

    def open(self):
        base = KnowledgeBase(Settings.load(self.path, self.environ), self.set_aside.append)
        base.look()
        return base

    def write(self, make):
        return self.open().write(make, "Project: p-1").result

    def add(self, title="Cancel twice", category="cli", **fields):
        new = lesson(title, **fields)
        return self.write(lambda library: edits.add_lesson(library, [category], category, new))["id"]

    def update(self, lesson_id, project="p-1", finding="f-002", **changes):
        proof = evidence(project, finding)
        return self.write(lambda library: edits.update_lesson(library, lesson_id, proof, **changes))

    def pull(self, seconds=SECONDS):
        (sharing := Sharing(self.open())).pull(seconds)
        return sharing

    def sync(self, choices=None, seconds=SECONDS):
        (sharing := Sharing(self.open())).sync(seconds, choices)
        return sharing

    @property
    def branch(self):
        return self.open().memo.branch

    @property
    def lessons(self):
        return {name: each for name, (_, each) in self.open().read()[0].lessons.items()}

    @property
    def warnings(self):
        return "\n".join(self.skills.warnings)

    @property
    def skills(self):
        return load(self.open())


class Remote:
    def __init__(self, path):
        self.path = path
        git(path.parent, "init", "--bare", "--initial-branch=main", path)

    def git(self, *arguments, stdin=None):
        return git(self.path, *arguments, stdin=stdin)

    @property
    def branches(self):
        return self.git("branch", "--format=%(refname:short)").split()

    def paths(self, branch="main"):
        return self.git("ls-tree", "-r", "--name-only", branch).splitlines()

    def read(self, path, branch="main"):
        return self.git("show", f"{branch}:{path}")

    def commit(self, files, branch="main"):
        """An ordinary commit by a person. A file is bytes, `(mode, bytes)`, or None to delete it."""
        script = (
            f"commit refs/heads/{branch}\ncommitter Ann <ann@example.test> 1 +0000\ndata 4\nEdit\n".encode()
        )
        if branch in self.branches:
            script += f"from refs/heads/{branch}^0\n".encode()
        for path, file in files.items():
            if file is None:
                script += f"D {path}\n".encode()
            else:
                mode, data = file if isinstance(file, tuple) else ("100644", file)
                script += f"M {mode} inline {path}\ndata {len(data)}\n".encode() + data + b"\n"
        subprocess.run(
            ["git", "fast-import", "--quiet"], cwd=self.path, env=ENVIRON, input=script, check=True
        )

    def hook(self, name, script):
        (hook := self.path / "hooks" / name).parent.mkdir(exist_ok=True)
        hook.write_text(f"#!/bin/sh\n{script}\n")
        hook.chmod(0o755)
        return hook
