"""The words in which a provider says what its answers mean. The first rule that fits decides."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from pulsvault.outbound.http import Answer
from sources.check import Outcome
from sources.credentials.answers import LIMITING

Sign = Callable[[Answer], object]
Statuses = int | tuple[int, ...]

BILLING = "{provider} reports a billing problem or no credit left"
CLOCK = "{provider} says that PulsVault's clock is wrong"


@dataclass(frozen=True)
class Rule:
    outcome: Outcome
    statuses: Statuses
    signs: tuple[Sign, ...]
    reason: str
    only_if_it_worked: bool = False
    only_if_direct: bool = False

    def fits(self, answer: Answer) -> bool:
        statuses = (self.statuses,) if isinstance(self.statuses, int) else self.statuses
        return answer.status in statuses and all(sign(answer) for sign in self.signs)


def valid(statuses: Statuses, *signs: Sign, why: str = "{provider} accepted the key") -> Rule:
    return Rule(Outcome.OK, statuses, signs, why)


def unscoped(statuses: Statuses, *signs: Sign) -> Rule:
    """Only a key that was recognised can be told that it lacks a scope."""
    return valid(statuses, *signs, why="{provider} accepted the key, which has limited permissions")


def rejected(statuses: Statuses, *signs: Sign, why: str = "{provider} rejected the key") -> Rule:
    return Rule(Outcome.FAILED, statuses, signs, why)


def unclear(statuses: Statuses, *signs: Sign, why: str) -> Rule:
    return Rule(Outcome.INCONCLUSIVE, statuses, signs, why)


def after_a_success(rule: Rule) -> Rule:
    return replace(rule, only_if_it_worked=True)


def from_its_own_host(rule: Rule) -> Rule:
    """For an answer with nothing in it that tells the provider from a proxy."""
    return replace(rule, only_if_direct=True)


def values(answer: Answer, path: str) -> list[Any]:
    """What a JSON body holds at a dotted path, where `*` stands for each item of a list."""
    found = [answer.json]
    for name in path.split("."):
        if name == "*":
            found = [item for value in found if isinstance(value, list) for item in value]
        else:
            found = [value.get(name) for value in found if isinstance(value, dict)]
    return found


def has(path: str) -> Sign:
    return lambda answer: any(value not in (None, "") for value in values(answer, path))


def equals(path: str, *wanted: object) -> Sign:
    return lambda answer: any(value in wanted for value in values(answer, path))


def contains(pattern: str) -> Sign:
    search = re.compile(pattern.encode(), re.IGNORECASE).search
    return lambda answer: search(answer.body)


def says(pattern: str) -> Sign:
    """Like `contains`, in JSON only: a proxy's plain text may use the same words."""
    found = contains(pattern)
    return lambda answer: is_json(answer) and found(answer)


def header(name: str, pattern: str = ".") -> Sign:
    search = re.compile(pattern, re.IGNORECASE).search
    return lambda answer: search(answer.headers.get(name, ""))


def is_json(answer: Answer) -> bool:
    return isinstance(answer.json, dict)


# Refusals of PulsVault itself, which come with the status of a rejection.
ABOUT_THE_CALLER = (
    unclear(
        (401, 403),
        says(r"\bIP[ _-](address|allow|white|not|is not)"),
        why="{provider} does not accept this key from PulsVault's IP address",
    ),
    unclear((400, 403), says(r"rate[ _]?limit"), why=LIMITING),
)
