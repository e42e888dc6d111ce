"""A monitor that is a verdict over other sources."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from pulsvault.inputs import RowId, TypedList, any_case
from sources.check import Check, Finding, Outcome


class Composite(Check):
    label = "Composite"

    components: Annotated[
        list[RowId],
        Field(min_length=1, max_length=50, description="Ids of sources in the same project, as in /sources/12/."),
        TypedList,
        AfterValidator(lambda ids: sorted(set(ids))),
    ]
    mode: Annotated[Literal["all", "any", "majority"], BeforeValidator(any_case), Field(title="How many must pass")] = (
        "all"
    )

    def target(self) -> str:
        return ""  # its components' paths, once they have been looked up

    def judge(self, outcomes: Mapping[int, tuple[str, Outcome]]) -> Finding:
        """`outcomes` holds each existing source's path and standing. One that is missing counts as failing."""
        known = [outcomes.get(pk, (f"deleted source {pk}", Outcome.FAILED)) for pk in self.components]
        passing = sum(outcome == Outcome.OK for _, outcome in known)
        failing = [path for path, outcome in known if outcome == Outcome.FAILED]
        needed = {"all": len(known), "any": 1, "majority": len(known) // 2 + 1}[self.mode]
        tally = f"{passing} of its {len(known)} components pass"
        if passing >= needed:
            return Finding(Outcome.OK, tally)
        if len(known) - len(failing) >= needed:
            return Finding(Outcome.INCONCLUSIVE, f"{tally}, and those that would decide have no verdict")
        return Finding(Outcome.FAILED, f"{tally}, and {needed} must", f"Failing: {', '.join(failing)}"[:2000])
