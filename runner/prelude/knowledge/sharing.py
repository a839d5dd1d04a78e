"""Exchanges commits with the remote. Nothing is ever forced, so no colleague's commit can be lost.

The network is used outside the write lock, so a slow remote holds up no write.
"""

import contextlib
import random
import time
from collections.abc import Callable, Mapping
from typing import Literal

from prelude.errors import PreludeError
from prelude.knowledge import layout, merging, outgoing, pages, place
from prelude.knowledge.base import LOCK_SECONDS, KnowledgeBase
from prelude.knowledge.git import Git, GitFailed
from prelude.knowledge.layout import Entry
from prelude.knowledge.merging import Choice, Conflict
from prelude.text import one_line

State = Literal["local", "synced", "pending", "conflict"]
Choices = Mapping[Conflict, Choice]
"""A choice is for the very texts that the person saw. If either changes, they are asked again."""

TRACKING = "refs/remotes/origin"
# A push that fails this often while the remote stands still has lost no race: it is refused.
REFUSALS = 3


class Sharing:
    def __init__(self, base: KnowledgeBase) -> None:
        self.conflicts: list[Conflict] = []
        self._base, self._config, self._repository = base, base.config, base.repository
        # From the home, so that a relative `kb.remote` means what a relative `kb.dir` does.
        git_dir = f"--git-dir={base.repository.folder / '.git'}"
        self._network = Git(base.settings.home, base.settings.environ, git_dir)
        self._problem: str | None = None

    @property
    def problem(self) -> str | None:
        """Why the last exchange failed."""
        return (self._problem or self._base.memo.problem) if self._config.remote else None

    def state(self) -> State:
        """As of the last exchange. It uses no network."""
        base = self._base
        if not self._config.remote:
            return "local"
        if base.memo.conflicts:
            return "conflict"
        if self.problem or not base.memo.branch:
            return "pending"
        homes = [self._config.main_branch, *([base.memo.branch] if self._config.review else [])]
        shared = (self._repository.common(base.tip, self._tracked(branch)) for branch in homes)
        return "synced" if base.tip in shared else "pending"

    def pull(self, seconds: float) -> None:
        """Set tampering aside, fetch and merge. A fault of the remote's only shows in `problem`."""
        self._exchange(seconds, lambda deadline: self._pull(deadline, {}))

    def sync(self, seconds: float, choices: Choices | None = None) -> None:
        """The same, and then push."""
        self._exchange(seconds, lambda deadline: self._sync(deadline, choices or {}))
        with self._base.turn(time.monotonic() + LOCK_SECONDS), contextlib.suppress(GitFailed):
            if self._base.tip and not (self._config.review or self.conflicts):
                # A fetch from itself moves the local main only forwards.
                main = f"{self._base.tip}:refs/heads/{self._config.main_branch}"
                self._repository.git.run("fetch", "--quiet", "--no-write-fetch-head", ".", main)
            self._repository.git.run("gc", "--auto", "--quiet", seconds=seconds)

    def _exchange(self, seconds: float, work: Callable[[float], object]) -> None:
        base = self._base
        with base.turn(time.monotonic() + LOCK_SECONDS):
            if not self._config.remote:
                return
        self._problem, deadline = None, time.monotonic() + seconds
        try:
            base.check_branch("mainBranch", self._config.main_branch)
            if base.settings.policy.kb.remotes is not None:
                self._refuse_rewriting(self._config.remote)
            with self._repository.locked("network", deadline):
                self._repository.clear_stale_locks("packed-refs.lock", "refs/remotes/**/*.lock")
                work(deadline)
        except PreludeError as error:
            self._problem = str(error)
        with self._repository.locked("write", time.monotonic() + LOCK_SECONDS):
            base.memo = place.load_memo(base.settings)
            base.remember(problem=self._problem)

    def _refuse_rewriting(self, remote: str) -> None:
        """Git's own settings could send a remote that the policy lists to any other."""
        rules = self._network.ask("config", "--null", "--get-regexp", r"^url\..*\.(push)?insteadof$") or ""
        if any(remote.startswith(rule.partition("\n")[2]) for rule in rules.split("\0") if rule):
            raise GitFailed("Git's insteadOf rewrites kb.remote, which this machine's policy does not allow.")

    def _pull(self, deadline: float, choices: Choices) -> tuple[str | None, str | None]:
        """Returns the remote's main and the remote's copy of the own branch."""
        base, main = self._base, self._config.main_branch
        while True:
            branch = base.memo.branch
            # As patterns, since neither need exist yet.
            wanted = {f"+refs/heads/{name}*:{TRACKING}/{name}*" for name in (main, branch)}
            options = ["--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"]
            self._reach("fetch", options, sorted(wanted), deadline)
            theirs, own = self._tracked(main), self._tracked(branch)
            if self._is_merged(theirs, own):
                return theirs, own
            with base.turn(deadline):
                if own and not (base.memo.claimed or self._config.branch):
                    base.rename()
                    continue
                # A reviewer may have added to the own branch.
                self.conflicts = self._merge(own, branch, choices) or self._merge(theirs, main, choices)
                base.remember(conflicts=[one_line(conflict.path) for conflict in self.conflicts])
                return theirs, own

    def _is_merged(self, theirs: str | None, own: str | None) -> bool:
        """The usual case, which needs no second turn."""
        base = self._base
        if base.memo.conflicts or (own and not base.memo.claimed):
            return False
        return all(self._repository.common(base.tip, commit) == commit for commit in (theirs, own))

    def _sync(self, deadline: float, choices: Choices) -> None:
        base, seen, refusals = self._base, None, 0
        while True:
            theirs, own = self._pull(deadline, choices)
            if self._config.review and base.memo.branch == self._config.main_branch:
                raise GitFailed("With review, kb.branch in config.json must name another branch than main.")
            remote = {base.memo.branch: own}
            if not (self._config.review or self.conflicts):
                remote[self._config.main_branch] = theirs
            if not base.tip or (base.tip == theirs and not own):
                return None
            if not (behind := [branch for branch, commit in remote.items() if commit != base.tip]):
                return None
            outgoing.check(self._repository, base.tip, [each for each in (theirs, own) if each])
            with self._repository.locked("write", deadline):
                base.remember(claimed=True)
            try:
                return self._push(base.tip, behind, deadline)
            except GitFailed as failure:
                refusals, seen = refusals + 1 if theirs == seen else 1, theirs
                if failure.status is None or refusals == REFUSALS:
                    raise
            time.sleep(random.uniform(0, 0.3))

    def _push(self, commit: str, branches: list[str], deadline: float) -> None:
        options = ["--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"]
        self._reach("push", options, [f"{commit}:refs/heads/{branch}" for branch in branches], deadline)
        updates = "".join(f"update {TRACKING}/{branch} {commit}\n" for branch in branches)
        self._repository.git.run("update-ref", "--stdin", stdin=updates.encode())

    def _reach(self, verb: str, options: list[str], refs: list[str], deadline: float) -> None:
        assert self._config.remote
        seconds = max(deadline - time.monotonic(), 0)
        if not seconds:
            raise GitFailed("The remote was too busy or too slow.")
        self._network.run(verb, "--quiet", *options, "--", self._config.remote, *refs, seconds=seconds)

    def _tracked(self, branch: str) -> str | None:
        return self._repository.resolve(f"{TRACKING}/{branch}")

    def _merge(self, theirs: str | None, name: str, choices: Choices) -> list[Conflict]:
        """Merge a commit into the own branch, or else change nothing and return what is in the way."""
        base, repository = self._base, self._repository
        if not theirs or (common := repository.common(base.tip, theirs)) == theirs:
            return []
        # This raises on a commit that is too large, before anything moves.
        base.admit(theirs)
        if not base.tip or common == base.tip:
            base.fast_forward(theirs)
            return []
        before, local, remote = map(repository.tree, (common, base.tip, theirs))
        taken: dict[str, bytes | Entry | None] = {}
        conflicts = []
        unseen = merging.unseen_in_sweep(before, local, remote)
        for path in sorted(before.keys() | local.keys() | unseen):
            settled = local.get(path) in (before.get(path), remote.get(path)) or layout.is_generated(path)
            if settled and path not in unseen:
                continue
            if remote.get(path) == before.get(path) and path not in unseen:
                taken[path] = local.get(path)
                continue
            conflict = Conflict(path, *(self._content(each, path) for each in (common, base.tip, theirs)))
            if (merged := merging.merge(conflict, choices.get(conflict))) is None:
                conflicts.append(conflict)
            else:
                taken |= {each: local.get(each) if new is None else new for each, new in merged.items()}
        if not conflicts:
            contents = {
                path: self._content(base.tip, path) if isinstance(new, Entry) else new
                for path, new in taken.items()
            }
            taken |= pages.regenerate(base.files(theirs), contents)
            base.commit([theirs, base.tip], taken, f"Merge {base.memo.branch} with the remote's {name}\n")
        return conflicts

    def _content(self, commit: str | None, path: str) -> bytes | None:
        entry = self._base.admit(commit)[0].get(path)
        return self._repository.read({path: entry})[path] if entry else None
