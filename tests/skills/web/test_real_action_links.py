"""A default run on real apps whose links change data, judged by their databases before and after."""

import json
import os
import re
import sqlite3
import subprocess
from contextlib import closing
from urllib.request import urlopen

import pytest

from tests.skills.web.programs import install, started

pytestmark = [pytest.mark.verify, pytest.mark.timeout(1200)]

# Every caller is the administrator, as behind a company's gateway, so a run with no scope sees the links.
SITE = """
import pathlib

SECRET_KEY, DEBUG, ALLOWED_HOSTS, SITE_ID, STATIC_URL = "test", True, ["*"], 1, "/static/"
ROOT_URLCONF, DEFAULT_AUTO_FIELD = "site_urls", "django.db.models.AutoField"
HELPDESK_TEAMS_MODE_ENABLED = False
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
FILE = pathlib.Path(__file__).with_name("db")
DATABASES = {{"default": {{"ENGINE": "django.db.backends.sqlite3", "NAME": FILE}}}}
CONTRIB = ("admin", "auth", "contenttypes", "sessions", "messages", "sites", "staticfiles", "humanize")
INSTALLED_APPS = [*(f"django.contrib.{{name}}" for name in CONTRIB), *{apps!r}]
SESSION_ENGINE = "django.contrib.sessions.backends.signed_cookies"
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "site_settings.gateway",
    "django.contrib.messages.middleware.MessageMiddleware",
]
PROCESSORS = [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
]
ENGINE = "django.template.backends.django.DjangoTemplates"
TEMPLATES = [{{"BACKEND": ENGINE, "APP_DIRS": True, "OPTIONS": {{"context_processors": PROCESSORS}}}}]


def gateway(respond):
    from django.contrib.auth.models import User

    def signed_in(request):
        request.user = User.objects.get(username="ann")
        return respond(request)

    return signed_in
"""
URLS = """
from django.urls import include, path

urlpatterns = [path("", include("{app}.urls"))]
"""
ANN = """
from django.contrib.auth.models import User
ann = User.objects.create_superuser("ann", "ann@shop.example")
"""
TICKETS = """
from helpdesk.models import Queue, Ticket
queue = Queue.objects.create(title="Office", slug="office")
for title in ("The lamp flickers", "No paper", "A cold room"):
    Ticket.objects.create(title=title, queue=queue, description=title, submitter_email="bob@shop.example")
"""
NOTICES = """
from notifications.signals import notify
for verb in ("joined", "wrote", "called"):
    notify.send(ann, recipient=ann, verb=verb)
"""
APPS = {
    "helpdesk": (
        ["django-helpdesk==2.6.1", "Django==5.2.20"],
        ["rest_framework"],
        TICKETS,
        "/dashboard/",
        r"/tickets/\d+/\?take",
    ),
    "notifications": (
        ["django-notifications-hq==1.8.3", "Django==4.2.*", "setuptools<80"],
        [],
        NOTICES,
        "/",
        r"/mark-as-read/\d+/",
    ),
}


def dump(database):
    with closing(sqlite3.connect(database)) as connection:
        return set(connection.iterdump())


@pytest.mark.parametrize("app", APPS)
def test_a_default_run_changes_nothing(prelude, tmp_path, app):
    packages, others, rows, listing, action = APPS[app]
    admin = install(tmp_path, *packages) / "django-admin"
    (tmp_path / "site_settings.py").write_text(SITE.format(apps=[*others, app]))
    (tmp_path / "site_urls.py").write_text(URLS.format(app=app))
    variables = {"PYTHONPATH": str(tmp_path), "DJANGO_SETTINGS_MODULE": "site_settings"}
    for command in (["migrate"], ["shell", "--command", ANN + rows]):
        subprocess.run([admin, *command], env=os.environ | variables, check=True, stdout=subprocess.DEVNULL)

    with started(admin, "runserver", "--noreload", **variables) as url:
        with urlopen(url + listing) as answer:
            link = re.search(action, answer.read().decode())[0]
        before = dump(tmp_path / "db")
        done = prelude.run("test", url + "/", "--max-time", "150s", "--json")
        report = json.loads(done.stdout)
        print(done.returncode, report["reasons"], *report["coverage"], *report["not_tested"], sep="\n")

        assert dump(tmp_path / "db") ^ before == set()
        assert any(row["exercised"] for row in report["coverage"])
        assert any(re.search(action, each["what"].replace("{id}", "1")) for each in report["not_tested"])
        # The control: the link that was left alone does change the database.
        urlopen(url + link).close()
        assert dump(tmp_path / "db") != before
