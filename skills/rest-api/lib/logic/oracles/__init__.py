"""An oracle returns if its relation holds, and raises `Defect` or `Inconclusive`.

Its docstring is the finding's `expected` and `basis`. Repro scripts carry these modules.
"""
