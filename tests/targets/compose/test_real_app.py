"""PowerDNS with PostgreSQL, both from Debian's packages, tested from their Compose file."""

import json
import secrets

import pytest

from tests.targets.compose import debian

pytestmark = [pytest.mark.verify, pytest.mark.timeout(1800)]

# It starts as the official image does: as root, with a first server that has only a unix socket.
ENTRYPOINT = """\
set -e
if [ "$(id -u)" = 0 ]; then
    chown -R postgres "$PGDATA" /run/postgresql
    chmod 700 "$PGDATA"
    exec gosu postgres bash "$0" "$@"
fi
if [ ! -e "$PGDATA/PG_VERSION" ]; then
    initdb --auth-host=scram-sha-256 --pwfile=<(echo "$POSTGRES_PASSWORD")
    pg_ctl --wait --options "-c listen_addresses=" start
    for script in /docker-entrypoint-initdb.d/*.sql; do psql -v ON_ERROR_STOP=1 -f "$script"; done
    pg_ctl --wait stop
fi
exec "$@"
"""
DATABASE = """\
ENV PGDATA=/var/lib/postgresql/data
RUN ln -sf /usr/lib/postgresql/*/bin/* /usr/local/bin/
COPY entrypoint /
VOLUME /var/lib/postgresql/data
EXPOSE 5432
HEALTHCHECK CMD pg_isready
ENTRYPOINT ["bash", "/entrypoint"]
CMD ["postgres", "-c", "listen_addresses=*"]
"""
APP = """\
USER pdns
EXPOSE 8081
CMD ["pdns_server", "--setuid=", "--setgid="]
"""
COMPOSE = """\
x-app: &app
  image: ${COMPOSE_PROJECT_NAME}-web
  environment:
    PGPASSWORD: ${DB_PASSWORD:?}
services:
  web:
    <<: *app
    build: app
    restart: unless-stopped
    ports: ["8000:8081"]
    configs: [{source: pdns, target: /etc/powerdns/pdns.conf}]
    depends_on:
      migrate: {condition: service_completed_successfully}
  migrate:
    <<: *app
    command: >
      psql -h db -U postgres -v ON_ERROR_STOP=1 dns
      -f /usr/share/pdns-backend-pgsql/schema/schema.pgsql.sql -f /seed.sql
    volumes: ["./seed.sql:/seed.sql:ro"]
    depends_on:
      db: {condition: service_healthy}
  db:
    build: db
    environment:
      POSTGRES_PASSWORD: ${DB_PASSWORD}
    volumes:
      - data:/var/lib/postgresql/data
      - ./init:/docker-entrypoint-initdb.d:ro
configs:
  pdns:
    content: |
      launch=gpgsql
      gpgsql-host=db
      gpgsql-dbname=dns
      gpgsql-user=postgres
      local-port=5300
      local-address=127.0.0.1
      socket-dir=/tmp
      security-poll-suffix=
      api=yes
      api-key=${API_KEY}
      webserver-port=8081
volumes:
  data:
"""
# The constraint is the planted defect: the app does not expect it, and answers with a server error.
SEED = """\
INSERT INTO domains (name, type) VALUES ('seeded.test', 'NATIVE');
ALTER TABLE tsigkeys ADD CONSTRAINT short_names CHECK (length(name) < 9);
"""
API = """\
api() { curl -s -H "X-API-Key: $PRELUDE_SECRET_ADMIN" "$PRELUDE_TARGET/api/v1/servers/localhost/$@"; }
"""
# It shows the defect only where the seeded zone is the only one, and then adds another.
SCRIPT = """\
[ "$(api zones | grep -o '"name": "[^"]*"')" = '"name": "seeded.test."' ] || exit 0
api zones -d '{"name": "made.test.", "kind": "Native"}' | grep -q made.test || exit 2
api tsigkeys -i -d '{"name": "a-long-name", "algorithm": "hmac-md5"}' | grep -q '^HTTP/1.1 500' || exit 0
echo DEFECT; exit 1
"""


@pytest.fixture
def project(prelude, client, settings):
    name, password = f"t{secrets.token_hex(4)}", secrets.token_hex(12)
    for service, packages, dockerfile in (
        ("db", "postgresql gosu", DATABASE),
        ("web", "pdns-server pdns-backend-pgsql postgresql-client", APP),
    ):
        below = debian.with_packages(client, settings, packages)
        debian.build(client, f"{name}-{service}", f"FROM {below}\n{dockerfile}", {"entrypoint": ENTRYPOINT})
    (prelude.root / "init").mkdir()
    for path, text in {
        "compose.yaml": COMPOSE,
        ".env": f"COMPOSE_PROJECT_NAME={name}\nDB_PASSWORD={password}\n",
        "seed.sql": SEED,
        "init/create.sql": "CREATE DATABASE dns;",
    }.items():
        (prelude.root / path).write_text(text)
    yield password
    prelude.stop_runs()
    for service in ("db", "web"):
        client.api.remove_image(f"{name}-{service}", force=True)


def status_from(client, container, server, proxied):
    """The status that a request from inside that container gets."""
    via = "127.99.0.1/3128" if proxied else f"127.0.0.1/{server.port}"
    request = rf"GET {server.url * proxied}/ HTTP/1.0\r\nHost: {server.url.removeprefix('http://')}\r\n\r\n"
    script = f"exec 3<>/dev/tcp/{via} && printf '{request}' >&3 && head -1 <&3"
    done = client.containers.get(container["Id"]).exec_run(["bash", "-c", script])
    return done.output.split()[1].decode() if done.exit_code == 0 else "unreachable"


def test_a_real_app_with_postgresql_is_rerun_from_the_same_data_inside_the_scope(
    prelude, project, client, serve
):
    key, needed, other, address = secrets.token_hex(12), serve(), serve(), "http://localhost:8000"
    scope = prelude.scope(
        {"host": address, "allowed": ["functional"]},
        {"host": needed.url},
        credentials=[{"name": "ADMIN", "host": address, "header": "X-API-Key", "allow_http": True}],
    )
    arguments = ["--service", "web", "--port", 8000, "--scope", scope, "--env", f"API_KEY={key}"]
    pilot = prelude.pilot("test", "compose.yaml", *arguments, env={"PRELUDE_SECRET_ADMIN": key})

    running = client.api.containers(
        filters={"label": f"prelude.home={prelude.home}", "name": "prelude-service"}
    )
    assert len(running) == 2
    for container in running:
        assert status_from(client, container, needed, proxied=False) == "200"
        assert status_from(client, container, other, proxied=False) == "unreachable"
        assert status_from(client, container, other, proxied=True) == "403"
    assert other.connections == 0
    # On data that it has changed, the script shows nothing.
    assert [pilot.shell(API + SCRIPT)["stdout"] for _ in range(2)] == ["DEFECT\n", ""]
    pilot.record(API + SCRIPT, where="POST /api/v1/servers/localhost/tsigkeys")
    report = pilot.finish()

    [finding] = report["findings"]
    assert (finding["verdict"], finding["reruns"]) == ("reproduced", {"reproduced": 3, "of": 3})
    stored = b"\n".join(prelude.stored().values()).decode(errors="replace")
    log = stored[stored.index("==> db <==\n") :]
    assert 'violates check constraint "short_names"' in log.partition("==> migrate <==")[0]
    assert key not in stored + json.dumps(report) and project not in stored
