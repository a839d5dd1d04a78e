"""Ways round the knowledge base's caps that only show when git runs."""

from tests.knowledge.team import Home, Remote


def test_git_cannot_be_told_to_send_a_listed_remote_elsewhere(install, tmp_path):
    listed, other = Remote(tmp_path / "listed.git"), Remote(tmp_path / "other.git")
    rule = {"KEY_0": f"url.{other.path}.pushInsteadOf", "VALUE_0": str(listed.path), "COUNT": "1"}
    home = Home(tmp_path / "ann", {f"GIT_CONFIG_{key}": rule[key] for key in rule}, remote=listed.path)
    home.add()
    policy = install(kb={"remotes": [str(listed.path)]})
    assert "insteadOf rewrites" in home.sync().problem and not other.branches
    policy.unlink()
    home.sync()
    assert other.branches


def test_review_is_not_skipped_by_naming_the_own_branch_main(tmp_path):
    remote = Remote(tmp_path / "remote.git")
    home = Home(tmp_path / "ann", remote=remote.path, review=True, branch="main")
    home.add()
    assert "another branch" in home.sync().problem and not remote.branches
    home.configure(remote=remote.path, review=True, branch="ann")
    assert home.sync().state() == "synced" and remote.branches == ["ann"]
