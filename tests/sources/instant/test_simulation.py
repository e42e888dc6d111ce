"""Thirty days of everything going wrong, at all five providers at once."""

import random
from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone

from sources.instant.models import Instant
from tests.sources.instant.rig import crash
from tests.sources.instant.stand_ins import ALL, Events

FAULTS = ["down", "revoked", "throttled", "refuses_subscriptions", "drops", "duplicates"]
WAITS = [1, 30, 70, 400, 3600, 6 * 3600, 12 * 3600, 30 * 3600]


def upset(rng, rig):
    provider, luck = rig.provider, rng.random()
    for fault in FAULTS:
        if rng.random() < (0.4 if getattr(provider, fault) else 0.04):
            setattr(provider, fault, not getattr(provider, fault))
    if luck < 0.08:
        provider.forget_subscriptions()
    elif luck < 0.16:
        provider.expire_cursors()
    elif luck < 0.26 and not isinstance(provider, Events):
        rig.deliver_by(delivery_mode=rng.choice(["instant", "instant", "polling"]))
    elif luck < 0.32 and not isinstance(provider, Events):
        rig.edit(enabled=rng.random() < 0.7)
    for _ in range(rng.randrange(3)):
        target = rng.choice(provider.targets)
        known = [name for where, name in provider.latest if where == target]
        provider.change(target, rng.choice(known) if known and rng.random() < 0.3 else None)


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.sqlite)])
def test_nothing_is_lost_queued_twice_or_left_behind(seed, connect, worker, clock, caplog):
    rng, ends = random.Random(seed), timezone.now() + timedelta(days=30)
    rigs = [connect(kind, path=kind.definition, targets=kind.targets) for kind in ALL]
    providers, crashes = [rig.provider for rig in rigs], 0
    while timezone.now() < ends:
        for rig in rigs:
            upset(rng, rig)
        clock.shift(rng.choice(WAITS))
        if rng.random() < 0.4:
            crash(worker, providers, calls=rng.choice([1, 2, 3, 4, 6, None]))
            crashes += 1
        else:
            worker.settle()

    for rig in rigs:
        for fault in FAULTS:
            setattr(rig.provider, fault, False)
        rig.edit(enabled=True)
        rig.deliver_by(delivery_mode="instant")
    worker.through(3700, 3700, 3700)
    for rig in rigs:
        forwarded, provider = Counter(rig.forwarded()), rig.provider
        owed = provider.owed() if isinstance(provider, Events) else set(provider.latest.values())
        assert len(forwarded) > 30
        assert owed - set(forwarded) == set(), f"{rig.path} lost these"
        assert [change for change, times in forwarded.items() if times > 1] == [], f"{rig.path} repeated these"
        assert (rig.status(), rig.alerts()) == ("active", {}), rig.path
        assert max(len(provider.live(target)) for target in provider.targets) == 1, rig.path
    assert crashes > 20
    assert sum(rig.history().count("fallback") for rig in rigs) > 0

    for rig in rigs:
        rig.api.delete(f"/sources/{rig.id}")
    crash(worker, providers, calls=2)
    worker.after(60)
    assert [provider.live() for provider in providers] == [[]] * len(providers)
    worker.after(8 * 86400)
    assert not Instant.objects.exists()
    assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []
