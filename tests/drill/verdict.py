"""Compares what was raised with what arrived."""

from collections import defaultdict
from dataclasses import dataclass

from tests.drill.traffic import identify

RESUMES_WITHIN = 30
# A send that arrived this long before a fault may not have been recorded yet.
UNRECORDED_SECONDS = 2


@dataclass(frozen=True)
class Injected:
    name: str
    interrupts_sends: bool
    began: float
    ended: float
    resumed: float


class Verdict:
    def __init__(self, raised, arrived, faults, statuses):
        copies = defaultdict(list)
        for message in arrived:
            copies[identify(message)].append(message)
        newest, self.out_of_order = {}, []
        for path, turn in (key for key in copies if key in raised):  # in the order of their first arrival
            if turn < newest.get(path, 0):
                self.out_of_order.append((path, turn))
            newest[path] = max(turn, newest.get(path, 0))
        repeated = {key: messages for key, messages in copies.items() if len(messages) > 1}
        self.raised, self.faults = raised, faults
        self.lost = [key for key in raised if key not in copies]
        self.never_raised = [key for key in copies if key not in raised]
        self.duplicates = sum(len(messages) - 1 for messages in repeated.values())
        self.under_another_id = [
            key for key, messages in repeated.items() if len({each.headers["webhook-id"] for each in messages}) > 1
        ]
        self.not_interrupted = [
            key for key, messages in repeated.items() if not all(map(self.was_interrupted, messages[:-1]))
        ]
        self.slow = [fault.name for fault in faults if fault.resumed - fault.ended > RESUMES_WITHIN]
        self.odd_statuses = sorted(statuses - {200, 503})

    def was_interrupted(self, message):
        return any(
            fault.interrupts_sends and fault.began - UNRECORDED_SECONDS <= message.at <= fault.ended + 1
            for fault in self.faults
        )

    def problems(self):
        found = {
            "lost": self.lost,
            "out of order": self.out_of_order,
            "never raised": self.never_raised,
            "repeated under another webhook-id": self.under_another_id,
            "repeated without an interruption": self.not_interrupted,
            f"not resumed within {RESUMES_WITHIN} s": self.slow,
            "answered with": self.odd_statuses,
        }
        return [f"{what}: {which[:10]}" for what, which in found.items() if which]

    def summary(self):
        slowest = max(self.faults, key=lambda fault: fault.resumed - fault.ended)
        return (
            f"{len(self.raised):,} notifications and {len(self.faults)} faults: {len(self.lost)} lost, "
            f"{len(self.out_of_order)} out of order, {self.duplicates} duplicated. "
            f"The slowest recovery took {slowest.resumed - slowest.ended:.1f} s ({slowest.name})."
        )
