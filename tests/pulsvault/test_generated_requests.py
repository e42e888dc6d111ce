"""Schemathesis makes requests from the API's own description, and none may end in a server error."""

import os
import socket

import pytest
from django.test import Client

from tests.pulsvault.test_access import RULES
from tests.support.access import World
from tests.support.generating import explore
from tests.support.http import reply

EXAMPLES = int(os.environ.get("EXAMPLES", 4))  # for each operation, valid and invalid


@pytest.fixture
def world(member, worker, server):
    return World(member, worker, server(reply(410)))


def test_no_generated_request_is_a_server_error_or_reaches_for_the_network(world, monkeypatch):
    client, reached_for = world.api_clients["admin"], []

    def refuse(*args, **kwargs):
        reached_for.append(args)
        raise OSError

    def send(method, address, body):
        with world.undone(client):
            return client.generic(method, address, body, "application/json").status_code

    for name in ("getaddrinfo", "gethostbyname", "gethostbyaddr"):
        monkeypatch.setattr(socket, name, refuse)
    for name in ("connect", "connect_ex", "sendto"):
        monkeypatch.setattr(socket.socket, name, refuse)
    monkeypatch.setattr("routes.dispatch.WAIT_SECONDS", 0)
    description = Client().get("/v1/openapi.json").json()

    answered = explore(description, RULES, world.ids, send, EXAMPLES)

    assert reached_for == []
    assert len(answered) == sum(map(len, description["paths"].values()))
    assert [operation for operation, statuses in answered.items() if min(statuses) >= 300] == []
    assert sum(statuses[422] for statuses in answered.values()) > 100
