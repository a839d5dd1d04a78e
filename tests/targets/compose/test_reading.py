"""What a Compose file is read as, and what it is refused for. No engine is needed."""

import json
import os
import shutil
import subprocess
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prelude.errors import UsageError
from prelude.project.records import Options
from prelude.sandbox import File
from prelude.targets import choose
from prelude.targets.compose import document, folder
from prelude.targets.compose.budget import Budget
from prelude.targets.compose.loading import Loader
from prelude.targets.compose.plan import Plan
from prelude.targets.compose.variables import Interpolator

SHOP = """\
version: "3.9"
x-app: &app
  build: {context: ., args: [A=1]}
  restart: unless-stopped
  env_file: [app.env, {path: absent.env, required: false}]
  environment: &env
    DATABASE_URL: postgres://shop:${DB_PASSWORD:?}@db/shop
    DEBUG: True
    WINDOW: 22:22
services:
  web:
    <<: *app
    command: gunicorn --bind "0.0.0.0:${PORT:-8000}" 'shop:app'
    ports: ["127.0.0.1:8080:8000", "9000-9005:9000-9005", {target: 53, protocol: udp}]
    networks: {back: {aliases: [api.shop]}}
    links: ["db:postgres"]
    depends_on:
      migrate: {condition: service_completed_successfully}
      mail: {condition: service_started, required: false}
  migrate:
    <<: *app
    restart: "no"
    environment: {<<: *env, DEBUG: "", LEVEL: }
    depends_on: {db: {condition: service_healthy, restart: true}}
  db:
    image: postgres:${PG-16}
    container_name: shop-db
    volumes: ["data:/var/lib/postgresql/data/", "./init:/docker-entrypoint-initdb.d:ro"]
    healthcheck: {test: pg_isready -U $$POSTGRES_USER, interval: 1m30s, retries: 5}
    logging: {driver: json-file}
    networks: [back]
  mail: {image: mailpit, profiles: [tools], privileged: true}
volumes:
  data:
networks:
  back: {driver: bridge}
"""
FILES = {
    "compose.yaml": SHOP,
    ".env": "# For the database\nexport DB_PASSWORD='p$ss'\n\nLEVEL = info # quiet\n",
    "app.env": 'GREETING="Grüß\\n${LEVEL}"\nDEBUG=0\n',
}


@pytest.fixture
def root(tmp_path):
    (root := tmp_path / "My Shop").mkdir()
    return root


@pytest.fixture
def plan(root):
    def make(files, service="web", port=8000, env=None):
        for name, content in ({"compose.yaml": files} if isinstance(files, str) else files).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(
                content if isinstance(content, bytes) else textwrap.dedent(content).encode()
            )
        return Plan(Loader(root / "compose.yaml", env or {}), service, port)

    return make


def web(keys, more=""):
    return f"services:\n  web: {{image: shop, {keys}}}\n{more}"


@pytest.mark.parametrize(
    "save",
    [str.encode, lambda text: text.encode("utf-8-sig"), lambda text: text.replace("\n", "\r\n").encode()],
    ids=["plain", "bom", "crlf"],
)
def test_an_ordinary_file_gives_its_services_in_order(plan, root, save):
    read = plan({name: save(text) for name, text in FILES.items()})

    assert list(read.members) == ["db", "migrate", "web"]
    db, migrate, tested = read.members.values()
    assert tested.env == {
        "DATABASE_URL": "postgres://shop:p$ss@db/shop",
        "DEBUG": "true",
        "WINDOW": "22:22",
        "GREETING": "Grüß\ninfo",
    }
    assert migrate.env == tested.env | {"DEBUG": "", "LEVEL": "info"}
    assert tested.written.command == ["gunicorn", "--bind", "0.0.0.0:8000", "shop:app"]
    assert tested.after == {"db": "service_started", "migrate": "service_completed_successfully"}
    assert (tested.images, db.images) == (["myshop-web", "myshop_web"], ["postgres:16"])
    assert (tested.hosts, db.hosts) == (
        ["web", "myshop-web-1", "api.shop"],
        ["db", "myshop-db-1", "shop-db", "postgres"],
    )
    assert (tested.ports, tested.restarts, migrate.restarts) == ([8000], 5, 0)
    assert db.written.healthcheck.test == ["CMD-SHELL", "pg_isready -U $POSTGRES_USER"]
    assert db.written.healthcheck.interval == 90
    assert db.volumes == {"/var/lib/postgresql/data": ("volume data", True)}
    assert db.copies == {"/docker-entrypoint-initdb.d": root / "init"}


@pytest.mark.parametrize(
    ("port", "ports"), [(None, (8080, 8000)), (8000, (8000, 8000)), (8080, (8080, 8000)), (81, (81, 81))]
)
def test_the_port_may_be_the_published_one_or_left_out(plan, port, ports):
    read = plan(FILES, port=port)
    assert (read.address_port, read.port) == ports


def test_env_wins_over_the_file_and_one_that_it_never_asks_for_goes_to_the_tested_service(plan):
    members = plan(FILES, env={"LEVEL": "loud", "EXTRA": "1", "COMPOSE_PROJECT_NAME": "ci"}).members
    assert (members["migrate"].env["LEVEL"], members["web"].images[0]) == ("loud", "ci-web")
    assert [name for name, each in members.items() if "EXTRA" in each.env] == ["web"]


def test_a_profile_is_started_only_when_it_is_asked_for(plan):
    text = web("", "  mail: {image: mail, profiles: [tools]}\n  off: {image: off, deploy: {replicas: 0}}")
    assert list(plan(text, service=None).members) == ["web"]
    assert set(plan(text, env={"COMPOSE_PROFILES": "a, tools"}).members) == {"web", "mail"}
    assert set(plan(text, service="mail").members) == {"web", "mail"}


LAYERED = {
    "compose.yaml": """\
        name: Store
        include: [parts/db.yaml]
        services:
          web:
            extends: {file: parts/base.yaml, service: app}
            environment: [B=own]
            command: [serve]
            ports: ["80"]
          job: {image: job, environment: {A: own, B: own}}
        """,
    "compose.override.yml": """\
        services:
          web:
            environment: {D: override}
            ports: !override ["81"]
            volumes: [./logs:/logs]
          job: {environment: {A: !reset null}}
        """,
    "parts/base.yaml": """\
        services:
          root: {build: ., environment: {A: base, B: base}, command: [help]}
          app: {extends: root, volumes: [./conf:/conf, ./logs:/logs]}
        """,
    "parts/db.yaml": "name: other\nservices: {db: {image: 'pg:${PG}', environment: [USER]}}",
    "parts/.env": "PG=15\nUSER=inner",
    ".env": "USER=outer",
}


def test_override_extends_and_include_merge_as_the_specification_says(plan, root):
    members = plan(LAYERED).members
    tested, db = members["web"], members["db"]
    assert tested.env == {"A": "base", "B": "own", "D": "override"}
    assert (tested.written.command, tested.ports, tested.images[0]) == (["serve"], [81], "store-web")
    assert tested.copies == {"/conf": root / "parts/conf", "/logs": root / "logs"}
    assert members["job"].env == {"B": "own"}
    assert (db.images, db.env) == (["pg:15"], {"USER": "outer"})


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("$A ${A}b $$A $ $1 {a}", "a ab $A $ $1 {a}"),
        ("${E:-x} ${E-x}. ${U-x} ${A:-x}", "x . x a"),
        ("${A:+x} ${E:+x}. ${E+x} ${U+x}.", "x . x ."),
        ("${U:-${E:-${A}}} ${A:-${U:?unused}}", "a a"),
        ('${U:-{"k": {}}}!', '{"k": {}}!'),
        ("${U}${E?}", ""),
    ],
)
def test_variables_are_filled_in(text, result):
    assert Interpolator(Budget()).expand(text, {"A": "a", "E": ""}) == result


@given(st.text("a$\\\"'{}#=:\n\r é"))
def test_any_text_survives_being_escaped(text):
    reader = Interpolator(Budget())
    assert reader.expand(text.replace("$", "$$"), {}) == text
    quoted = text.translate({ord(sign): f"\\{sign}" for sign in '\\"$'} | {13: "\\r"})
    assert reader.env_file(f'A="{quoted}"\nB=1'.encode(), {}) == {"A": text, "B": "1"}


WORDS = st.text('a1é:#&*!~"\\\n ', max_size=9)


@given(st.recursive(WORDS, lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner), max_leaves=9))
def test_json_is_read_as_itself(value):
    assert document.parse(json.dumps(value).encode(), Budget()) == value


def test_no_variable_comes_from_the_process(plan, monkeypatch):
    monkeypatch.setenv("CANARY", "from-the-process")
    files = {
        "compose.yaml": web("env_file: a.env, environment: [A=$CANARY, CANARY, B=$B], command: ['a$CANARY']"),
        ".env": "B=${CANARY}",
        "a.env": "C=$CANARY\nCANARY",
    }
    tested = plan(files).members["web"]
    assert (tested.env, tested.written.command) == ({"A": "", "B": "", "C": "", "CANARY": None}, ["a"])
    assert set(plan(files, env={"CANARY": "given"}).members["web"].env.values()) == {"given"}
    with pytest.raises(UsageError, match=r"secrets\.s needs CANARY"):
        plan(web("secrets: [s]", "secrets: {s: {environment: CANARY}}"))


NAMING_A_FILE = [
    web("volumes: ['PATH:/x']"),
    web("volumes: [{type: bind, source: 'PATH', target: /x}]"),
    web("env_file: 'PATH'"),
    web("env_file: [{path: 'PATH', required: false}]"),
    web("secrets: [s]", "secrets: {s: {file: 'PATH'}}"),
    web("configs: [c]", "configs: {c: {file: 'PATH'}}"),
    web("extends: {file: 'PATH', service: other}"),
    web("", "include: ['PATH']"),
    web("", "include: [{path: inside, env_file: 'PATH'}]"),
]
# Both a Compose file and an env file.
EITHER = "services: {other: {image: other}}"


@pytest.mark.parametrize("text", NAMING_A_FILE)
def test_a_file_outside_the_folder_is_refused_however_it_is_named(plan, root, tmp_path, text):
    for path in (tmp_path / "outside", root / "inside", root / ".git/config"):
        path.parent.mkdir(exist_ok=True)
        path.write_text(EITHER)
    (root / "link").symlink_to(tmp_path / "outside")
    (root / "up").symlink_to("..")
    (root / "loop").symlink_to("loop")
    (root / "near").symlink_to("inside")
    for name in (tmp_path / "outside", "../outside", "./link", "./up/outside", "./loop/../link", "~/outside"):
        with pytest.raises(UsageError, match="leads outside"):
            plan(text.replace("PATH", str(name)))
    with pytest.raises(UsageError, match="which no service is given"):
        plan(text.replace("PATH", "./.git/config"))
    for name in ("./inside", "./near", root / "inside", "${PWD}/inside"):
        assert "web" in plan(text.replace("PATH", str(name))).members


@pytest.mark.parametrize("name", [".env", "compose.override.yaml"])
def test_a_file_that_is_read_unasked_may_not_be_a_link_out(plan, root, tmp_path, name):
    (tmp_path / "outside").write_text(EITHER)
    (root / name).symlink_to(tmp_path / "outside")
    with pytest.raises(UsageError, match="leads outside"):
        plan(web(""))


def test_a_folder_is_copied_without_links_special_files_or_what_is_private(root, tmp_path, monkeypatch):
    for name in ("../outside", ".env", "a/run", ".git/config", "a/.prelude/x", "env/pyvenv.cfg", "covered/x"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("x")
    (root / "a/run").chmod(0o755)
    (root / "link").symlink_to(tmp_path / "outside")
    (root / "up").symlink_to(tmp_path)
    os.mkfifo(root / "pipe")

    copied = folder.Folder(root).copy(root, [root / "covered"])

    assert copied == {"": None, "/.env": File(b"x"), "/a": None, "/a/run": File(b"x", executable=True)}
    with pytest.raises(UsageError, match="not a regular file"):
        folder.Folder(root).copy(root / "pipe")
    monkeypatch.setattr(folder, "MAX_COPIED_FILES", 3)
    with pytest.raises(UsageError, match="pass 3 files"):
        folder.Folder(root).copy(root)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (web("privileged: true"), "refuses services.web.privileged"),
        (web("privileged: '${U:-true}'"), "refuses services.web.privileged"),
        (web("<<: *a").replace("services", "x-a: &a {cap_add: [SYS_ADMIN]}\nservices"), "web.cap_add"),
        (web("extends: b", "  b: {profiles: [b], devices: [/dev/null]}"), "refuses services.web.devices"),
        (web("", "  db: {image: db, pid: host}"), "refuses services.db.pid.*under `profiles`"),
        (web("ipc: host"), "refuses services.web.ipc"),
        (web("security_opt: [seccomp=unconfined]"), "refuses services.web.security_opt"),
        (web("volumes_from: ['container:x']"), "refuses services.web.volumes_from"),
        (web("network_mode: host"), "refuses services.web.network_mode: host"),
        (web("network_mode: 'container:x'"), "refuses services.web.network_mode"),
        (web("networks: [n]", "networks: {n: {name: host, external: true}}"), "refuses the host network"),
        (web("", "networks: {default: {driver: host}}"), "refuses networks.default.driver"),
        (
            web("volumes: ['v:/v']", "volumes: {v: {driver_opts: {device: /}}}"),
            "refuses volumes.v.driver_opts",
        ),
        (web("volumes: ['v:/v']", "volumes: {v: {external: true}}"), "refuses volumes.v.external"),
        (web("volumes: ['.:/a/../proc/sys']"), "refuses a mount at /proc/sys"),
        (web("deploy: {resources: {reservations: {devices: [{}]}}}"), "refuses.*reservations.devices"),
        (web("colour: red"), "does not know the key services.web.colour"),
        (web("healthcheck: {tset: x}"), "does not know the key services.web.healthcheck.tset"),
        (web("", "colours: {}"), "does not know the key colours"),
    ],
)
def test_a_key_that_asks_for_more_or_is_unknown_is_refused_by_name(plan, text, named):
    with pytest.raises(UsageError, match=named):
        plan(text)


def test_the_same_keys_pass_when_they_ask_for_nothing(plan):
    keys = "privileged: false, cap_add: [], security_opt: ['no-new-privileges:true'], x-colour: red, "
    read = plan(web(keys + "network_mode: bridge, volumes: ['/etc/localtime:/etc/localtime:ro']"))
    assert (read.members["web"].copies, read.notes) == ({}, ["web does not get the host's /etc/localtime."])


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ("", "not a Compose file"),
        ("openapi: 3.1.0", "goes in --spec"),
        ("services:\n  web:\n\timage: x", "Line 3 is not valid YAML"),
        ("services: {}\nservices: {}", "line 2, the key services is repeated"),
        ("services: {web: *none}", "no anchor &none"),
        ("services: !!python/name:os.system x", "services: Input should be"),
        ("services: {api: {image: a}, db: {image: b}}", "no service web. --service takes one of: api, db"),
        ("services: {web: {}}", "neither `image` nor `build`"),
        ("services: {web: {image: ../containers/x}}", "not an image's name"),
        (web("depends_on: [db]"), "web depends on db, which is not a service"),
        (web("depends_on: [db]", "  db: {image: db, links: [web]}"), "depend on each other"),
        (web("extends: web"), "in a circle"),
        (web("", "include: [compose.yaml]"), "in a circle"),
        (web("command: 'a \"b'"), "command: No closing quotation"),
        (web("user: '${U:?who}'"), r"services.web.user: It needs U \(who\)"),
        (web("user: '${U/a/b}'"), r"Write \$\$"),
        (web("volumes: ['data:/data']"), "volume data is not declared"),
        (web("env_file: absent"), "Cannot read .*absent"),
        (web("healthcheck: {interval: soon}"), "write a duration"),
        ({"compose.yaml": web(""), ".env": "A=1\nwhat is this"}, ".env: Line 2 is not NAME=VALUE"),
        ({"compose.yaml": web(""), ".env": 'A="1'}, "line 1 is never closed"),
        ({"compose.yaml": web(""), ".env": "A=1".encode("utf-16")}, ".env: It is not text in UTF-8"),
        ({"compose.yaml": b"#" * (1 << 20) + b"#"}, "over 1 MB"),
        ("a: " + "[" * 900, "nested more than 50 deep"),
        (web("user: '" + "${U:-" * 99 + "'"), "nested more than 20 deep"),
        ({"compose.yaml": web(""), ".env": "A=aa\n" + "A=$A$A\n" * 99}, "expands to more than"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_wrong_file_is_refused_with_its_cause(plan, files, cause):
    with pytest.raises(UsageError, match=cause):
        plan(files)


def test_aliases_cannot_multiply_a_file(plan):
    levels = "".join(f"x-{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
    with pytest.raises(UsageError, match="expands to more than"):
        plan(f"x-0: &a0 {'x' * 999}\n{levels}" + web("labels: *a12"))


def test_an_error_quotes_no_value_and_names_what_is_not_set(root):
    (root / "compose.yaml").write_text(web("volumes: ['${HOME}/${TOKEN}:/x']"))
    with pytest.raises(UsageError, match=r"/\[redacted\] leads outside.*empty: HOME"):
        choose(str(root / "compose.yaml"), Options(env={"TOKEN": "k3Jq9x7Lw2"}))


@pytest.mark.verify
@pytest.mark.parametrize("files", [FILES, LAYERED], ids=["ordinary", "layered"])
def test_docker_compose_reads_the_same(plan, root, tmp_path, files):
    if not (program := shutil.which("docker-compose")):
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", tmp_path / "c", "-c", "conda-forge", "docker-compose"],
            check=True,
        )
        program = tmp_path / "c/bin/docker-compose"
    members = plan(files).members
    env = {"HOME": str(tmp_path), "https_proxy": "http://127.0.0.1:1"}
    printed = subprocess.check_output([program, "config", "--format", "json"], cwd=root, env=env, text=True)
    read = json.loads(printed.replace("$$", "$"))
    assert members.keys() == read["services"].keys()
    for name, theirs in read["services"].items():
        ours = members[name]
        assert (ours.env, ours.written.command) == (theirs.get("environment", {}), theirs["command"])
        assert ours.images[0] == theirs.get("image", f"{read['name']}-{name}")
        assert {*ours.volumes, *ours.copies} == {
            each["target"].rstrip("/") for each in theirs.get("volumes", ())
        }
