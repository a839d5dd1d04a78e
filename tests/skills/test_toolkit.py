"""What holds the tools apart, and what a script takes along from the Skills."""

import ast
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from toolkit import output
from toolkit.finished import Finished

from prelude import shipped

PACKAGES = {path.parent.name: path.parents[1] for path in shipped.SKILLS.glob("*/scripts/*/*/__init__.py")}
FREEZE = shipped.SKILLS / "test-pilot/lib/freeze"


def foreign_imports(path, source):
    """The tools' packages that a file imports, but for that of the tool which it belongs to."""
    names = []
    for node in ast.walk(ast.parse(source)):
        names += [each.name for each in node.names] if isinstance(node, ast.Import) else []
        names += [node.module or ""] if isinstance(node, ast.ImportFrom) else []
    roots = {name.partition(".")[0] for name in names}
    return {root for root in roots & PACKAGES.keys() if not path.is_relative_to(PACKAGES[root])}


def test_no_tool_imports_another_and_no_library_imports_a_tool():
    files = [each for name in ("*.py", "run", "selfcheck") for each in shipped.SKILLS.rglob(name)]
    found = {str(file): names for file in files if (names := foreign_imports(file, file.read_text()))}

    assert found == {}
    assert foreign_imports(PACKAGES["load_steps"] / "run", "from api_sweep.main import run") == {"api_sweep"}


def test_a_frozen_script_runs_without_the_skills(tmp_path):
    (script := tmp_path / "check.py").write_text(
        "def check():\n    from toolkit.proof import Defect\n    raise Defect('a\\nSEEN')\n"
        "import json, toolkit.wire, toolkit.proof\ntoolkit.proof.prove('SEEN', check)"
    )

    def run(*command):
        return subprocess.run([sys.executable, *command], cwd=tmp_path, capture_output=True, text=True)

    assert "No module named 'toolkit'" in run(script).stderr
    files = run(FREEZE, "check.py").stdout.split()
    done = run("-S", script)

    assert files == [f"toolkit/{name}.py" for name in ("__init__", "exchange", "obstacles", "proof", "wire")]
    assert (done.returncode, done.stdout.splitlines()) == (1, [json.dumps("a\nSEEN"), "SEEN"])
    assert run(FREEZE, "missing.py").stderr.startswith("Give freeze the path")


def test_finished_work_outlasts_a_kill_in_the_middle_of_a_line_and_not_a_fresh_start(tmp_path):
    file = tmp_path / "tool/finished.jsonl"
    Finished(file, resume=False).add("one", [1])
    file.write_text(file.read_text() + '\n{"tw')
    Finished(file, resume=True).add("three")

    assert Finished(file, resume=True).earlier == {"one": [1], "three": None}
    assert "one" not in Finished(file, resume=False)


def test_a_long_line_is_written_whole_after_another_program_has_unblocked_the_stream(monkeypatch):
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with ThreadPoolExecutor(1) as pool, open(reading) as received:
        line = pool.submit(received.readline)
        with open(writing, "w") as stream:
            monkeypatch.setattr(sys, "stderr", stream)
            output.progress({"note": "x" * 2_000_000})
        assert len(json.loads(line.result())["note"]) == 2_000_000
