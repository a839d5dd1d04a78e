"""What every shipped tool shares. Standard library only; each tool's `run` finds it by a relative path.

command     `--max-time`, `--fits`, `--spec`, the clock and the exit codes; errors names whose fault it is.
scope       PRELUDE_SCOPE; settings adds a target that is a URL.
finding     A finding, a suggestion and a script's file; transcripts words the exchanges behind them.
output      Findings on stdout, progress on stderr, and the tool's page in the notes.
client      HTTP that tells the proxy's refusals and waits from the target's answers (exchange, traffic).
            throttle honours Retry-After.
caution     What no tool asks for, because it may change data; links reads a page's links for that rule.
obstacles   Whether an answer turned its request away; scripts hands that to repro scripts.
twins       A selfcheck: the tool against planted defects and their clean twin.
"""
