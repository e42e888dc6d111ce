"""When an account gets another base URL, its subscriptions move with it."""

from typing import Any

from django.db.models import Q

from sources.behaviour import Behaviour
from sources.instant.ledger import Ledger, recording
from sources.instant.models import Instant, Subscription
from sources.instant.planning import take_stock
from sources.models import Source


class AccountBehaviour(Behaviour):
    def configured(self, source: Source, before: dict[str, Any] | None) -> None:
        if not before or before.get("base_url") == source.config.get("base_url"):
            return
        former = Source.objects.get(pk=source.pk)
        users = Instant.objects.filter(Q(account=source) | Q(subscriptions__account=source))
        with recording(set(users.values_list("pk", flat=True))) as ledger:
            for instant in ledger.instants.values():
                _leave(ledger, instant, former)
                if instant.account_id == source.pk:
                    _start_over(ledger, instant, source)


def _leave(ledger: Ledger, instant: Instant, former: Source) -> None:
    for subscription in ledger.subscriptions[instant.pk]:
        if subscription.account_id == former.pk:
            # An address that granted nothing may be mistyped, and a store may by now hold the new address's secret.
            if subscription.remote_id and not former.store_id:
                subscription.keep_login(former)
            if subscription.stage != Subscription.Stage.STOPPING:
                subscription.retire(ledger.now)


def _start_over(ledger: Ledger, instant: Instant, account: Source) -> None:
    """The cursors stay: it is usually the same server, and a new baseline would lose events."""
    if instant.source:
        instant.source.target = instant.definition.origin_for(account.config)
    for target in ledger.targets[instant.pk].values():
        target.ask_for_read(ledger.now)
    take_stock(ledger, instant)
    instant.ask_for_pass(ledger.now)
    ledger.wakes_worker = True
