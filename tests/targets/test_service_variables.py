import json

import click
import pytest

from prelude.cli import options as cli_options
from prelude.errors import UsageError
from prelude.project.records import Options
from prelude.project.redaction import Redactor
from prelude.targets import choose, variables
from prelude.targets.service import Log


def hiding(**values):
    variables.hide(redactor := Redactor(), values.items())
    return redactor


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ANYTHING", "k3Jq9x7Lw2"),
        ("ANYTHING", "correct horse battery"),
        ("CONTACT", "ann@shop.example"),
        ("DB_PASSWORD", "root"),
        ("DB_PASSWORD", "changethis"),
        ("PIN", "48151623"),
    ],
)
def test_a_variables_value_is_redacted(name, value):
    line = f"It was started with {value} today"
    assert Redactor().text(line) == line
    assert hiding(**{name: value}).text(line) == "It was started with [redacted] today"


def test_the_password_in_a_url_is_redacted_by_itself_too():
    assert hiding(URL="postgres://shop:opensesame@db/shop").text("tried opensesame") == "tried [redacted]"


def test_ordinary_settings_leave_reports_and_scripts_usable():
    redactor = hiding(
        DEBUG="true", PORT="8000", URL="http://localhost:8000", ROOT="/api/v1", DB_PASSWORD="password"
    )
    line = "GET http://localhost:8000/api/v1 gave true on 8000"
    assert redactor.text(line) == line
    script = 'post("/login", {"password": os.environ["PRELUDE_SECRET_ANN"]})'
    assert redactor.known(script) == redactor.code(script) == script


def test_no_half_of_a_value_is_left_where_a_log_is_cut():
    (log := Log(12)).keep(b"key k3Jq9x7Lw2 ends\n")
    assert log.text(hiding(A="k3Jq9x7Lw2")) == "acted] ends\n"


def test_a_stored_run_has_only_the_names_and_asks_for_the_values():
    stored = Options(port=80, env={"KEY": "k3Jq9x7Lw2"}).model_dump_json()
    assert json.loads(stored)["env"] == {"KEY": None}
    with pytest.raises(UsageError, match="Give them again: --env KEY=VALUE"):
        choose("image:shop", Options.model_validate_json(stored))
    # An earlier run's consent is a hash of this.
    assert not {"env", "service"} & Options().model_dump().keys()


def test_env_takes_no_value_from_the_shell(monkeypatch):
    monkeypatch.setenv("KEY", "from-the-shell")
    command = click.command()(cli_options.env(lambda env: env))
    assert command.main(["--env", "A=b=c", "--env=B="], standalone_mode=False) == {"A": "b=c", "B": ""}
    with pytest.raises(click.BadParameter, match="NAME=VALUE"):
        command.main(["--env", "KEY"], standalone_mode=False)


@pytest.mark.parametrize(
    ("target", "given", "cause"),
    [
        ("http://localhost", {"env": {"A": "1"}}, "--env is only"),
        ("image:shop", {"port": 80, "service": "web"}, "--service is only"),
    ],
)
def test_an_option_of_services_is_refused_for_another_target(target, given, cause):
    with pytest.raises(UsageError, match=cause):
        choose(target, Options(**given))
