"""What the host reads from its own log of an HTTP target's traffic: coverage, and the target's health.

`answers` says how the target took one request, with `bodies` for a no that comes with status 200, and
`users` who sent it. `routes` keeps both for each path, and `units` turns that into coverage. `checks`
chooses requests that were accepted, and `asking` sends them again: for `health` during a run, for the
positive `control` after a rerun, and for `credentials` at the end. `breaches` makes findings of
answers that the proxy had to mend. `watch` joins them.
"""

from prelude.traffic.health import Fault
from prelude.traffic.units import http_units
from prelude.traffic.watch import Patience, Watch

__all__ = ["Fault", "Patience", "Watch", "http_units"]
