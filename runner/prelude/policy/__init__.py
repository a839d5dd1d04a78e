"""An administrator's limits on every job of this machine.

It guarantees that:

- the policy is read from one fixed path, which no scope, option or variable changes;
- a policy that is there and cannot be read, or that anyone but root could change, refuses;
- a policy only narrows. It allows nothing that a scope does not.

`Settings.load` reads it, so it comes with the settings of every job. `Boundary` caps each scope with it,
the proxy asks it about each request and each connection, and the gateway about its server.
"""

from prelude.policy.file import read_policy
from prelude.policy.model import Policy, PolicyInForce

__all__ = ["Policy", "PolicyInForce", "read_policy"]
