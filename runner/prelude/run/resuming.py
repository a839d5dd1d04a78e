"""Makes a run that goes on from what an interrupted one stored."""

from prelude.errors import UsageError
from prelude.job.orders import ResumeOrder, TestOrder
from prelude.job.spec import Resources
from prelude.project import scopes
from prelude.project.records import Options
from prelude.project.runs import RunFolder
from prelude.run.run import Run


def resume(order: ResumeOrder, resources: Resources) -> Run:
    """It gets its whole time anew. What it has spent still counts against its cost cap."""
    folder = RunFolder.find(order.project, order.run)
    folder.claim().close()
    state = folder.load_state()
    if state.status == "complete":
        raise UsageError(f"Run {folder.id} is complete. Start another with `prelude test`.")
    # The run's folder may have come with a cloned repository, which must not authorise itself.
    if state.id != folder.id or not scopes.has_consent(
        order.settings.home, order.project, folder.id, state.terms
    ):
        raise UsageError(f"You did not start run {folder.id} from here, or it has been edited since.")
    env = state.options.env | order.env
    options = Options.model_validate(state.options.model_dump() | order.caps | {"env": env})
    state = state.model_copy(
        update={"options": options, "status": "running", "reasons": [], "ended": None, "audit": None}
    )
    given = {name: getattr(order, name) for name in ("settings", "project", "approve", "approval_timeout")}
    again = TestOrder(
        **given,
        scope=state.scope if state.scope.path else None,
        target=state.target,
        goal=state.goal,
        pilot=state.pilot,
        options=state.options,
        attended=order.attended,
    )
    return Run(again, resources, state)
