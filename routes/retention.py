from datetime import datetime

from pulsvault.worker.jobs import Job


class AttemptPruner(Job):
    def step(self) -> datetime | None:
        return None
