import json

import pytest
from django.conf import settings
from django.db import OperationalError

from sources.instant import callbacks
from sources.instant.models import Push
from tests.sources.instant.stand_ins import ALL, Calendar, Events, Graph
from tests.sources.instant.stand_ins.github import signed
from tests.support.database import all_rows
from tests.support.rates import lower

NOWHERE = "http://testserver/callbacks/" + "0" * 32


def push_with(secret):
    """A push that every provider's reader would take, if that were the secret."""
    payload = {"value": [{"clientState": secret}], "issue": {"number": 1, "updated_at": "2027-03-04T09:00:00Z"}}
    headers, body = signed(secret, "issues", payload)
    return headers | {"X-Goog-Channel-Token": secret, "X-Goog-Resource-State": "exists"}, body


def seen(response):
    return response.status_code, response.content, sorted(response.headers.items())


@pytest.mark.parametrize("kind", ALL)
def test_a_forged_or_unsigned_push_changes_nothing_and_learns_nothing(kind, connect, web):
    url, secret = connect(kind).callback()
    before, (headers, body) = all_rows(), push_with(secret)
    forgeries = [
        push_with("guess"),
        push_with(secret[:-1]),
        push_with("é"),
        push_with(""),
        ({}, b""),
        ({}, b"[" * 100_000),
        ({}, b'{"value": [null, {"clientState": null}, {"clientState": ["x"]}]}'),
        ({"X-GitHub-Event": "issues", "X-Hub-Signature-256": headers["X-Hub-Signature-256"]}, b"{}"),
    ]
    for forgery in forgeries:
        assert seen(web.post(url, *forgery)) == seen(web.post(NOWHERE, *forgery))
        assert web.post(url, *forgery).status_code == 403
    assert all_rows() == before
    assert web.post(url, headers, body).status_code == 202


def test_a_body_over_the_limit_gets_413_wherever_it_is_sent(connect, web):
    url, secret = connect(Events).callback()
    large = signed(secret, "push", {"text": "x" * settings.DATA_UPLOAD_MAX_MEMORY_SIZE})
    before, answer = all_rows(), web.post(url, *large)
    assert (answer.status_code, "10,000,000 bytes" in answer.text) == (413, True)
    assert (seen(web.post(NOWHERE, *large)), all_rows()) == (seen(answer), before)


def test_a_signed_body_that_is_no_event_is_refused(connect, web):
    url, secret = connect(Events).callback()
    assert web.post(url, *signed(secret, "push", ["not an object"])).status_code == 400


def test_only_a_graph_address_answers_the_handshake_and_as_plain_text(connect, web):
    graph, google = connect(Graph).callback()[0], connect(Calendar, path="calendar").callback()[0]
    answer = web.post(f"{graph}?validationToken=%3Cb%3E+x", {}, b"")
    assert (answer.text, answer["Content-Type"], answer["X-Content-Type-Options"]) == ("<b> x", "text/plain", "nosniff")
    assert [web.post(f"{url}?validationToken=x", {}, b"").status_code for url in (google, NOWHERE)] == [403, 403]


def test_each_item_of_a_graph_batch_is_verified_by_itself(connect, web, worker):
    rig = connect(Graph)
    url, secret = rig.callback()
    batch = [{"clientState": "guess", "lifecycleEvent": "reauthorizationRequired"}, {"clientState": secret}]
    assert web.post(url, {}, json.dumps({"value": batch}).encode()).status_code == 202
    worker.settle()
    assert (rig.health()["metrics_48h"]["notifications_received"], rig.provider.calls("PATCH")) == (1, [])


def test_a_stopped_subscription_is_refused(connect, web, worker):
    rig = connect(Calendar)
    url, secret = rig.callback()
    rig.edit(enabled=False)
    worker.settle()
    assert web.post(url, *push_with(secret)).status_code == 403


def test_a_push_costs_one_read_and_one_write(connect, django_assert_num_queries):
    rig = connect(Events)
    with django_assert_num_queries(4):  # with the start and the end of the transaction
        rig.change()


def test_a_push_that_cannot_be_stored_is_answered_so_that_it_comes_again(connect, web, monkeypatch):
    def away(*args, **kwargs):
        raise OperationalError

    url, secret = connect(Calendar).callback()
    monkeypatch.setattr(Push, "save", away)
    assert web.post(url, *push_with(secret)).status_code == 503


def test_callbacks_are_limited_and_forged_ones_do_not_count(connect, web, monkeypatch):
    url, secret = connect(Events).callback()
    lower(monkeypatch, callbacks, "CALLBACKS", 2)
    answers = [web.post(url, *push_with(each)) for each in ["forged"] * 3 + [secret] * 3]
    assert [answer.status_code for answer in answers] == [403, 403, 403, 202, 202, 429]
    assert 0 < int(answers[-1]["Retry-After"]) <= 60
