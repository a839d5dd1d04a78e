"""Finds crashes, hangs and broken responses in an HTTP API, and writes a script for each.

The `rest` library maps the API, finds an ordinary request for each operation and makes the objects.

What to send    probes and Schemathesis (fuzz, generator) vary those requests; trial sends them.
Judging         triage shrinks a failing case, asks causes whether it is new, and confirms it; findings and
                repro write it up. conformance compares answers with the spec.
Order           sweep shares the time among the operations.
"""
