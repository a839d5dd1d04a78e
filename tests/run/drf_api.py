"""A Django REST framework API with JWTs, in one file. Its argument is `token`, or a port to serve on."""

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
django.setup()


def routes():
    from django.contrib.auth.models import Group, Permission
    from django.urls import path
    from drf_spectacular.views import SpectacularJSONAPIView
    from rest_framework import routers, serializers, viewsets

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
    return [*router.urls, path("openapi.json", SpectacularJSONAPIView.as_view())]


urlpatterns = routes()

if __name__ == "__main__":
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from rest_framework_simplejwt.tokens import AccessToken

    if sys.argv[1] == "token":
        call_command("migrate", verbosity=0)
        print(AccessToken.for_user(User.objects.get_or_create(username="alice")[0]))
    else:
        call_command("runserver", sys.argv[1], "--noreload")
