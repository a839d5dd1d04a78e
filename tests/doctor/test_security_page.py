import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "runner/prelude"
PAGE = (ROOT / "docs/security.md").read_text()


def test_every_test_that_the_page_names_exists():
    sources = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    named = set(re.findall(r"`(test_\w+)`", PAGE))
    assert named and named - set(re.findall(r"def (test_\w+)\(", sources)) == set()


def test_every_claim_names_a_test():
    tables = re.findall(r"\| Tests \|\n.*\n((?:\|.*\n)+)", PAGE)
    rows = [row for table in tables for row in table.splitlines()]
    assert rows and [row for row in rows if "`test_" not in row] == []


def core():
    listed, size = re.search(r"The trusted core is (.*?) under\s.*?about ([\d,]+) lines", PAGE, re.S).groups()
    files = [path for name in re.findall(r"`(\w+)`", listed) for path in (SOURCE / name).rglob("*.py")]
    return files, int(size.replace(",", ""))


def test_the_page_gives_the_size_of_the_trusted_core():
    files, stated = core()
    assert sum(path.read_text().count("\n") for path in files) == pytest.approx(stated, rel=0.03)


def test_only_the_trusted_core_decides_what_a_sandbox_gets():
    deciding = re.compile(r"\b(SandboxSpec|Gate|Egress|Dialer|Vault)\(|\.(adding|set_up)\(|runtime\.start\(")
    sources = [*SOURCE.rglob("*.py"), *(ROOT / "adapters").rglob("*.py")]
    found = {path for path in sources if deciding.search(path.read_text())}
    assert SOURCE / "job/job.py" in found
    assert found - set(core()[0]) == set()
