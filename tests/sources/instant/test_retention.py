from routes.models import Delivery, Notification
from sources.instant.models import Happening, Seen
from sources.models import Leftover
from tests.sources.instant.stand_ins import Calendar, Events, Graph
from tests.support.http import reply

DAY = 86400


def test_old_mail_is_forgotten_and_not_forwarded_again_when_it_is_read(connect, worker):
    rig = connect(Graph)
    happened = [rig.change()]
    worker.through(0, 29 * DAY)
    rig.change(happened[0][0])
    worker.through(300, 36 * DAY)
    happened.append(rig.change())
    worker.after(300)
    assert list(Seen.objects.values_list("item", flat=True)) == [happened[1][0]]
    rig.change(happened[0][0])
    worker.after(300)
    rig.provider.expire_cursors()
    worker.after(300)
    assert rig.forwarded() == happened


def test_mail_from_a_long_pause_is_forwarded_once(connect, worker):
    rig = connect(Graph)
    happened = [rig.change()]
    worker.settle()
    rig.edit(enabled=False)
    worker.settle()
    happened += [rig.change() for _ in range(5)]
    worker.after(60 * DAY)
    rig.change(happened[0][0])
    rig.edit(enabled=True)
    worker.settle()
    assert rig.forwarded() == happened


def test_a_delivered_event_goes_with_its_attempts_and_a_failed_one_can_still_be_retried(admin, connect, worker):
    rig = connect(Events)
    rig.receiver.answer = reply(410)
    missed = rig.change()
    worker.settle()
    rig.receiver.answer = reply()
    rig.change()
    worker.through(0, 89 * DAY)
    events = Notification.objects.filter(event_type="trigger.event")
    assert events.count() == 2
    worker.after(2 * DAY)
    admin.post(f"/deliveries/{Delivery.objects.get(notification=events.get()).pk}/retry")
    worker.through(0, DAY)
    assert (rig.forwarded()[2:], events.get().deliveries.get().status) == ([missed], "delivered")


def test_what_a_deleted_source_had_seen_goes_in_the_background(admin, connect, worker):
    gone, staying = connect(Calendar), connect(Calendar, path="other")
    gone.change()
    staying.change()
    worker.settle()
    admin.delete(f"/sources/{gone.id}")
    assert Seen.objects.count() == 2
    worker.through(0, 30)
    assert Seen.objects.get().target.instant.source_id == staying.id
    assert (set(Happening.objects.values_list("source", flat=True)), Leftover.objects.count()) == ({staying.id}, 0)
