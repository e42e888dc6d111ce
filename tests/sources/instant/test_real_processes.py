from contextlib import ExitStack

from tests.sources.instant.rig import Rig
from tests.sources.instant.stand_ins import ALL
from tests.support.waiting import eventually


def test_all_five_subscribe_forward_and_stop_through_pulsvault_serve(installation, receiver):
    api = installation.start_with_admin()
    with ExitStack() as stack:
        rigs = [Rig(api, stack.enter_context(kind()), receiver, kind.definition) for kind in ALL]
        eventually(lambda: all(rig.status() == "active" for rig in rigs))
        happened = [[rig.change(), rig.change()] for rig in rigs]
        eventually(lambda: [rig.forwarded() for rig in rigs] == happened)
        eventually(lambda: all(rig.health()["last_notification_at"] for rig in rigs))

        secrets = [rig.provider.secret for rig in rigs] + [token for rig in rigs for token in rig.provider.tokens]
        secrets += [part.rpartition("/")[2] for rig in rigs for part in rig.callback()]
        browser = installation.signed_in()
        shown = [browser.get(f"{installation.url}/instant/{rig.id}/").text + str(rig.events()) for rig in rigs]
        stored = installation.stored_bytes()
        assert b"acme/shop" in stored
        assert [each for each in secrets if each.encode() in stored or each in f"{shown} {installation.output}"] == []

        for rig in rigs:
            api.delete(f"/sources/{rig.id}")
        eventually(lambda: not any(rig.provider.live() for rig in rigs))
    assert [rig.forwarded() for rig in rigs] == happened
    assert "Traceback" not in installation.output
