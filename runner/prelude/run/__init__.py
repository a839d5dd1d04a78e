"""A run's life, from its order to its report, and the jobs that are not runs: `exec` and `replay`.

A `Run` adds a workbench and findings to a testbed. Whoever the pilot is, it acts through `calls`.
"""
