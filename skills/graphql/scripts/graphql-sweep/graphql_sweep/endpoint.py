"""Finds the path that speaks GraphQL."""

import re

from toolkit.client import Client
from toolkit.errors import Unfit
from toolkit.exchange import Request

_USUAL_PLACES = ("/graphql", "/graphql/", "/api/graphql", "/v1/graphql", "/query", "/gql")


def locate(client: Client) -> str:
    """The scope's word is taken. Other places are only asked by GET, which changes nothing anywhere."""
    settings = client.settings
    if settings.scope.graphql:
        return settings.scope.graphql
    if settings.missing_permission("POST"):
        raise Unfit('The scope is read-only and names no GraphQL path; give the target a "graphql" key.')
    places = [settings.target.path or "/", *(settings.base_path + place for place in _USUAL_PLACES)]
    for path in dict.fromkeys([*places, *_USUAL_PLACES]):
        answer = client.send(Request("GET", path + "?query=%7B__typename%7D", {"Accept": "application/json"}))
        answered = isinstance(answer.json, dict) and "__typename" in str(answer.json.get("data"))
        is_named = re.search("(?i)graphql|gql", path + answer.text[:2000])
        if answered or (is_named and answer.status in (400, 401, 405)):  # it may want a POST
            return path
    raise Unfit('Found no GraphQL endpoint; name its path under the target\'s "graphql" key in the scope.')
