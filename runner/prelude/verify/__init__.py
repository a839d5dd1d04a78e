"""A defect is a script that fails again, in a fresh sandbox, for its stated reason."""

from prelude.verify.reruns import Verifier

__all__ = ["Verifier"]
