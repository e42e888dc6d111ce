from datetime import datetime

from pulsvault.worker.jobs import Job


class ResultPruner(Job):
    def step(self) -> datetime | None:
        return None
