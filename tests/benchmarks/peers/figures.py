"""What is measured, what PulsVault must reach, and how both are printed."""

from statistics import median
from typing import NamedTuple

OURS = "PulsVault"


class Against(NamedTuple):
    """PulsVault is at least `times` as good as the peer. A fraction allows it to be worse."""

    peer: str
    times: float

    def __str__(self):
        return f"{self.times:g}x {self.peer}" if self.times >= 1 else f"within {1 / self.times:g}x of {self.peer}"

    def met(self, figure, medians):
        return figure.advantage(medians, self.peer) >= self.times if self.peer in medians else None


class AtMost(NamedTuple):
    limit: float

    def __str__(self):
        return f"at most {self.limit:g}"

    def met(self, figure, medians):
        return medians[OURS] <= self.limit


class Figure(NamedTuple):
    label: str
    targets: tuple
    aims: tuple = ()  # what to go for once the targets are met
    is_rate: bool = False  # so more is better

    def advantage(self, medians, peer):
        return medians[OURS] / medians[peer] if self.is_rate else medians[peer] / medians[OURS]

    def lines(self, samples):
        """`samples` has each system's value from each repeat."""
        medians = {name: median(values) for name, values in samples.items()}
        yield self.label
        for name, values in samples.items():
            extremes = f"({_number(min(values))} to {_number(max(values))})" if len(values) > 1 else ""
            yield f"  {name:<13}{_number(medians[name]):>8} {extremes:<21}{self._ratio(medians, name)}".rstrip()
        for kind, goals in {"target": self.targets, "then towards": self.aims}.items():
            for goal in goals:
                if OURS in medians and (met := goal.met(self, medians)) is not None:
                    yield f"  {kind}: {goal}: {'met' if met else 'MISSED'}"

    def _ratio(self, medians, peer):
        if peer == OURS or not medians.get(OURS) or not medians[peer]:
            return ""
        times = self.advantage(medians, peer)
        return f"{OURS} is {max(times, 1 / times):.2f}x {'better' if times >= 1 else 'worse'}"


def _number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
