"""Gives the sweep in cli/lib a command of this sandbox, and tells its work from waiting."""
