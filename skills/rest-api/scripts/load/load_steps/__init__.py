"""Puts rising load on a few reads with wrk, and compares them with the project's earlier run.

main chooses the reads and shares the time; wrk runs one step; history keeps the earlier run; findings
reports a failure or a slowdown that one of checks shows, which its script runs again.
"""
