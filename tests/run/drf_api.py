"""A Django REST framework API with JWTs, in one file. Its argument is `token`, or a port to serve on.

With the variable OIDC it is also an OpenID Connect provider, by Django OAuth Toolkit, and takes its tokens.
"""

import os
import sys
from datetime import timedelta

import django
from django.conf import settings

settings.configure(
    SECRET_KEY="a key for a test, long enough to sign with" * 2,
    ALLOWED_HOSTS=["*"],
    ROOT_URLCONF=__name__,
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": os.environ["DATABASE"]}},
    INSTALLED_APPS=[
        "django.contrib.auth",
        "django.contrib.contenttypes",
        "rest_framework",
        "drf_spectacular",
    ],
    REST_FRAMEWORK={
        "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework_simplejwt.authentication.JWTAuthentication"],
        "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
        "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    },
    SIMPLE_JWT={"ACCESS_TOKEN_LIFETIME": timedelta(seconds=int(os.environ["TOKEN_SECONDS"]))},
)
if HAS_OIDC := "OIDC" in os.environ:
    from jwcrypto.jwk import JWK

    settings.INSTALLED_APPS += ["oauth2_provider", "django.contrib.sessions"]
    settings.MIDDLEWARE = [
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ]
    settings.TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
    settings.LOGIN_URL, settings.STATIC_URL = "/accounts/login/", "/static/"
    settings.REST_FRAMEWORK["DEFAULT_AUTHENTICATION_CLASSES"].insert(
        0, "oauth2_provider.contrib.rest_framework.OAuth2Authentication"
    )
    settings.OAUTH2_PROVIDER = {
        "OIDC_ENABLED": True,
        "OIDC_RSA_PRIVATE_KEY": JWK.generate(kty="RSA", size=2048).export_to_pem(True, None).decode(),
        "SCOPES": {"openid": "Who you are"},
        "ACCESS_TOKEN_EXPIRE_SECONDS": int(os.environ["TOKEN_SECONDS"]),
    }
django.setup()


def routes():
    from django.contrib.auth.models import Group, Permission
    from django.urls import include, path
    from drf_spectacular.views import SpectacularJSONAPIView
    from rest_framework import routers, serializers, viewsets
    from rest_framework_simplejwt.views import TokenObtainPairView

    router = routers.DefaultRouter()
    for name, model, kind in (
        ("groups", Group, viewsets.ModelViewSet),
        ("permissions", Permission, viewsets.ReadOnlyModelViewSet),
    ):
        meta = type("Meta", (), {"model": model, "fields": ["id", "name"]})
        serializer = type(model.__name__, (serializers.ModelSerializer,), {"Meta": meta})
        router.register(
            name, type(name, (kind,), {"queryset": model.objects.all(), "serializer_class": serializer})
        )
    own = [
        path("openapi.json", SpectacularJSONAPIView.as_view()),
        path("token/", TokenObtainPairView.as_view()),
    ]
    if HAS_OIDC:
        own += [
            path("o/", include("oauth2_provider.urls")),
            path("accounts/", include("rest_framework.urls")),
        ]
    return [*router.urls, *own]


def add_clients():
    from oauth2_provider.models import Application

    for grant in ("password", "authorization-code"):
        Application.objects.create(
            client_id=grant,
            client_secret="the-clients-secret",
            client_type="confidential",
            authorization_grant_type=grant,
            redirect_uris="http://127.0.0.1/callback",
            skip_authorization=True,
            algorithm="RS256",
        )


urlpatterns = routes()

if __name__ == "__main__":
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from rest_framework_simplejwt.tokens import AccessToken

    if sys.argv[1] == "token":
        call_command("migrate", verbosity=0)
        print(AccessToken.for_user(User.objects.create_user("alice", password="correct-horse-battery")))
        if HAS_OIDC:
            add_clients()
    else:
        call_command("runserver", sys.argv[1], "--noreload")
