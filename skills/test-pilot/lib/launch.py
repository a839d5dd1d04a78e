"""What a tool's `run` and `selfcheck` execute, with MODULE set. It alone knows where the libraries are.

They are not in PYTHONPATH, where they would shadow the modules of a program under test, and where a repro
script would find them in the workbench and miss them in its rerun.
"""

import importlib
import sys
from pathlib import Path

SKILLS = Path(__file__).resolve().parents[2]
sys.path += [str(SKILLS / name / "lib") for name in ("test-pilot", "rest-api", "web", "cli", "android")]

module = importlib.import_module(globals()["MODULE"])
if hasattr(module, "main"):
    sys.exit(module.main())
name = Path(sys.path[0]).name
importlib.import_module("toolkit.command").main(name, module.fits, module.run, vars(module).get("map_only"))
