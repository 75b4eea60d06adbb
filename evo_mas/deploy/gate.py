"""Whether a team may be deployed, as `eval` decides it in CI."""

from collections.abc import Sequence
from dataclasses import dataclass

from evo_mas.audit.measures import floor_checks
from evo_mas.errors import InputError
from evo_mas.tasks.metrics.objective import Objective
from genomes.trace import Outcome
from landscape.points import ROUNDING


@dataclass(frozen=True)
class CiGate:
    """Its limits apply to the task's objective. Once there is a gate, the task's floors are part of it."""

    min_accuracy: float | None = None
    compares: bool = False  # with a deployed team
    max_drop: float | None = None

    def __post_init__(self) -> None:
        for name, value in (("--min-accuracy", self.min_accuracy), ("--max-drop", self.max_drop)):
            if value is not None and not 0 <= value <= 1:
                raise InputError(f"{name} is a fraction from 0 to 1, not {value:g}")
        if self.max_drop is not None and not self.compares:
            raise InputError("--max-drop needs --against, the team to compare with")

    def objections(
        self, objective: Objective, outcomes: Sequence[Outcome], deployed: Sequence[Outcome] | None, rows: int
    ) -> list[str] | None:
        """Why a team does not pass. None when no gate was asked for."""
        if self.min_accuracy is None and deployed is None:
            return None
        found, value, allowed = [], objective.value(outcomes), self.max_drop or 0.0
        if (asked := min(len(outcomes), len(deployed or outcomes))) < rows:
            found.append(f"only {asked} of {rows} rows were scored")
        if self.min_accuracy is not None and value < self.min_accuracy - ROUNDING:
            found.append(f"{objective.title} {value:.4f} is under {self.min_accuracy:g}")
        if deployed is not None and (drop := objective.value(deployed) - value) > allowed + ROUNDING:
            found.append(f"{objective.title} is {drop:.4f} under the deployed team's; {allowed:g} is allowed")
        for check in floor_checks(objective, outcomes):
            if check.value is None:
                found.append(f"no row tests the floor on {check.measure}")
            elif not check.held:
                found.append(f"{check.measure} {check.value:.4f} is under its floor of {check.floor:g}")
        return found
