"""What repro scripts take from the tools, so that they run where no tool is."""

import inspect
import shutil
from pathlib import Path
from types import ModuleType

from toolkit.obstacles import obstacle

# For a script of one file, which imports `re` and `sys`. Exit 0 says that the defect is gone.
SERVED = f'''
{inspect.getsource(obstacle)}

def served(response, body=b"", usual=None):
    """Ends the script as undecided unless the target dealt with the request. It always does `usual`."""
    if "html" in response.getheader("Content-Type", ""):
        body += response.read(1 << 16)
    why = obstacle(response.status, response.getheader("Location", ""), body.decode(errors="replace"))
    if response.getheader("Prelude-Refusal") or response.getheader("Prelude-Error"):
        why = "was not reached"
    if why != usual and why:
        sys.exit(f"Could not tell: the target {{why}}.")
'''


def freeze(folder: Path, *modules: ModuleType) -> list[str]:
    """Copy modules to where a script in the folder imports them. Returns a finding's `files`."""
    copies = {folder / f"{each.__name__.replace('.', '/')}.py": inspect.getfile(each) for each in modules}
    for copy, source in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    return list(map(str, copies))
