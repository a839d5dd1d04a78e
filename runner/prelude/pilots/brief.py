"""What a model is told at the start of a run, whether it is Prelude's agent or someone else's."""

from prelude.run.run import Run
from prelude.scope import describe
from prelude.text import one_line

MAX_LISTED = 40
RESET = "each one that writes meets the target in its first state, without your data"
NOT_RESET = "the target is not reset, so each meets what the ones before it left"
SAVED = "Saved session: $PRELUDE_STORAGE_STATE in a browser, or Authorization: $PRELUDE_SECRET_SAVED_SESSION"


def brief(run: Run) -> str:
    """The method, then the facts of this run."""
    state, device = run.state, run.target.device
    notes = sorted(run.notes.files)[:MAX_LISTED]
    facts = [
        f"Target: {run.target.facts.name} (in the sandbox, $PRELUDE_TARGET)",
        *([f"Device, driven by the `device` command: {device.backend}, {device.detail}"] if device else []),
        f"Reruns: {RESET if run.target.facts.resets else NOT_RESET}",
        f"Goal: {state.goal or 'none given, so find the defects that matter most'}",
        f"Time: {run.clock.pilot_left / 60:.0f} minutes",
        *(f"Spec: {path}" for path in run.specs.paths),
        *(f"Spec of {api.origin}: {api.path}" for api in run.specs.elsewhere),
        *(["The user's files: /workspace/include"] if run.options.include else []),
        *([SAVED] if run.options.storage_state else []),
        f"Notes from earlier runs: {', '.join(notes) or 'none'}",
        *_listed(
            "Scope, which the proxy enforces:",
            describe(run.job.scope) if run.job.connected else ["No network."],
        ),
        *_listed(
            "The administrator's policy, which caps the scope:", state.policy.caps if state.policy else []
        ),
        *_listed(
            "Findings already recorded, which need no recording again:",
            [
                f"{each.id} ({each.history}, {each.verdict or 'unverified'}): {one_line(each.title)}"
                for each in run.findings.all[:MAX_LISTED]
            ],
        ),
    ]
    return "\n".join([run.learning.method().strip(), "", "# This run", "", *facts])


def _listed(heading: str, lines: list[str]) -> list[str]:
    return [heading, *(f"  {line}" for line in lines)] if lines else []
