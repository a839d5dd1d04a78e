"""The tool table: the one definition of what a pilot can do, whoever the pilot is.

No tool can widen the scope or give an approval.
"""

from prelude.calls import asking, findings, knowledge, progress, workspace
from prelude.calls.table import Table

PILOT_CALLS = Table([*workspace.TOOLS, *asking.TOOLS, *progress.TOOLS, *findings.TOOLS, *knowledge.TOOLS])

__all__ = ["PILOT_TOOLS", "Table"]
