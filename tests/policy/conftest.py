import json
import os

import pytest

from prelude.policy import file


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a policy in force for this process alone, with whoever runs the tests in root's place."""
    path = tmp_path / "etc" / "policy.json"
    monkeypatch.setattr(file, "PATH", path)
    monkeypatch.setattr(file, "ROOT", os.getuid())

    def write(content=None, **caps):
        path.parent.mkdir(mode=0o755, exist_ok=True)
        path.write_text(json.dumps(caps) if content is None else content)
        path.chmod(0o644)
        return path

    return write
