"""Requests that arrive together share a transaction, and so its queries and its wait for the disk."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

from pulsvault.db.locks import UNAVAILABLE, writing

Work = TypeVar("Work")
Done = TypeVar("Done")

PATIENCE_SECONDS = 1  # a row that someone holds must not hold up the requests that do not need it


class _OnItsOwn(Exception):
    """The shared transaction is slow, or was rolled back, for what may be another request's fault."""


class Together(Generic[Work, Done]):
    """One caller at a time does its own work and what else is waiting. Each returns after the commit.

    `share` says how much of a transaction a piece of work fills, from 0 to 1, which keeps transactions short.
    """

    def __init__(self, do: Callable[[Sequence[Work]], Sequence[Done]], share: Callable[[Work], float]) -> None:
        self._do, self._share = do, share
        self._waiting: deque[tuple[Work, Future[Done]]] = deque()
        self._changed, self._busy = threading.Condition(), False

    def __call__(self, work: Work) -> Done:
        outcome: Future[Done] = Future()
        with self._changed:
            self._waiting.append((work, outcome))
            if not self._changed.wait_for(lambda: outcome.done() or self._is_next(outcome), PATIENCE_SECONDS):
                self._leave(outcome)
            group = [self._waiting.popleft()] if self._is_next(outcome) else []
            self._busy |= bool(group)
        if group:
            try:
                self._lead(group)
            finally:
                with self._changed:
                    self._busy = False
                    self._changed.notify_all()
        try:
            return outcome.result()
        except _OnItsOwn:
            with writing():
                return self._do([work])[0]

    def _is_next(self, outcome: Future[Done]) -> bool:
        return not self._busy and bool(self._waiting) and self._waiting[0][1] is outcome

    def _leave(self, outcome: Future[Done]) -> None:
        """Unless its work has been taken already."""
        staying = deque(each for each in self._waiting if each[1] is not outcome)
        if len(staying) < len(self._waiting):
            self._waiting = staying
            outcome.set_exception(_OnItsOwn())
            self._changed.notify_all()

    def _lead(self, group: list[tuple[Work, Future[Done]]]) -> None:
        try:
            with writing():
                room = 1 - self._share(group[0][0])
                with self._changed:
                    while self._waiting and (room := room - self._share(self._waiting[0][0])) >= 0:
                        group.append(self._waiting.popleft())
                answers = self._do([work for work, _ in group])
        except Exception as error:
            for _, outcome in group:
                outcome.set_exception(error if len(group) == 1 or isinstance(error, UNAVAILABLE) else _OnItsOwn())
        else:
            for (_, outcome), answer in zip(group, answers, strict=True):
                outcome.set_result(answer)
