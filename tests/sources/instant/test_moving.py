"""An account that gets another base URL."""

import pytest

from tests.sources.instant.stand_ins import Calendar, Graph, Issues
from tests.support.database import all_rows
from tests.support.http import reply


def move(rig, **login):
    rig.api.patch(f"/sources/{rig.account}", {"config": rig.provider.account()[1] | login})


@pytest.mark.parametrize("kind", [Calendar, Graph, Issues])
def test_subscriptions_move_to_another_server_and_each_gets_only_its_own_secret(kind, connect, stand_in, worker):
    rig, new = connect(kind), stand_in(kind)
    old = rig.provider
    move(rig, **new.account()[1])
    worker.settle()
    assert (len(old.live()), len(new.live()), rig.health()["active_targets"]) == (0, 1, 1)
    assert rig.api.get(f"/sources/{rig.id}")["target"] == new.url
    for server, foreign in ((old, new), (new, old)):
        assert not [call for call, _ in server.log if foreign.secret in f"{call.headers}{call.body}"]
    assert old.secret not in str(all_rows())


@pytest.mark.parametrize("kind", [Calendar, Graph, Issues])
def test_leaving_a_dead_proxy_leaves_one_subscription_and_loses_no_event(kind, connect, server, worker):
    rig = connect(kind)
    proxy = server(rig.provider.server.answer)
    move(rig, base_url=proxy.url)
    worker.settle()
    proxy.answer, before = reply(502), rig.callback()
    changed = rig.change()
    move(rig)
    worker.settle()
    assert (len(rig.provider.live()), rig.status(), rig.forwarded()) == (1, "active", [changed])
    assert rig.callback() != before


def test_a_mistyped_address_hears_no_more_once_it_is_corrected(add, server, worker):
    rig, mistyped = add(Issues), server(reply(502))
    move(rig, base_url=mistyped.url)
    worker.settle()
    mistyped.requests.clear()
    move(rig)
    worker.through(0, 600)
    assert (mistyped.requests, rig.status()) == ([], "active")


def test_a_secret_from_a_store_never_goes_to_the_old_address_again(admin, server, stand_in, connect, worker):
    def holding(provider):
        return reply(200, {"data": {"data": {"key": provider.secret}, "metadata": {"version": 1}}})

    old, new = stand_in(Issues), stand_in(Issues)
    vault, place = server(holding(old)), {"project": "shop", "environment": "production", "kind": "credential"}
    store = {"path": "vault", "provider": "vault", "config": {"secret": "hvs.token", "base_url": vault.url}}
    reference = {"store": admin.post("/sources", place | store)["id"], "path": "secret/shop"}
    worker.settle()
    login = {"config": {"base_url": old.url}, "secret_from": reference, "store_secret": "hvs.token"}
    rig = connect(old, account=admin.post("/sources", place | login | {"path": "github", "provider": "github"})["id"])
    old.log.clear()
    vault.answer = holding(new)
    admin.patch(f"/sources/{rig.account}", login | {"config": {"base_url": new.url}})
    worker.through(0, 600)
    assert (old.log, len(new.live()), rig.status()) == ([], 1, "active")


def test_a_new_secret_alone_keeps_the_subscriptions(connect, worker):
    rig = connect(Issues)
    before, rig.provider.secret = rig.callback(), "another-secret"
    move(rig)
    worker.after(300)
    assert (rig.callback(), rig.status()) == (before, "active")
