import json

SESSION = "saved-session-a81f09c2d4e6"


def test_a_saved_browser_session_reaches_the_reruns_and_is_never_stored(prelude, serve):
    target = serve(lambda request: (500 if request.headers["Cookie"] == f"sid={SESSION}" else 401, ""))
    state = {"cookies": [{"name": "sid", "value": SESSION, "domain": "localhost"}], "origins": []}
    (prelude.root / "state.json").write_text(json.dumps(state), "utf-8-sig")
    pilot = prelude.pilot("test", target.url, "--reruns", "1", "--storage-state", "state.json")
    fetch = 'curl -sv -H "Cookie: sid=$(jq -r .cookies[0].value $PRELUDE_STORAGE_STATE)" $PRELUDE_TARGET 2>&1'
    seen = pilot.shell(f"{fetch} | tee seen.txt")["stdout"]
    assert "1.1 500" in seen and SESSION not in seen
    pilot.record(
        f"{fetch} | tee /dev/stderr | grep -q '1.1 500' && {{ echo DEFECT; exit 1; }}", evidence=["seen.txt"]
    )
    assert pilot.finish()["findings"][0]["verdict"] == "reproduced"
    assert not [path for path, content in prelude.stored().items() if SESSION.encode() in content]

    (prelude.root / "state.json").write_text("[]")
    done = prelude.run("test", target.url, "--storage-state", "state.json")
    assert (done.returncode, "storage state" in done.stderr) == (2, True)
