"""What must be true of any API. An oracle returns if it holds, and raises `Defect` or `Inconclusive`.

Its docstring is the finding's `expected` and `basis`, and its source is copied into the repro script with
what it uses of its own module. So a module imports only the standard library, `session` and `listing`.
"""
