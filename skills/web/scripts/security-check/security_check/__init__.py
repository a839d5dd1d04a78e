"""Security checks that only read. Each defect is one request whose answer matches some patterns.

main        The command, and the order of the checks.
survey      Which URLs to check: links, GET forms, paths in scripts, and what other tools mapped.
probes      The requests, and the answers that show a weakness. No I/O.
hardening   Headers and cookies. No I/O.
scanner     Wapiti.
findings    Words each finding; proofs is what its script runs.
practice    A site with planted weaknesses, for the selfcheck.
"""
