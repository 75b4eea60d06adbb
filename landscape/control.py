"""Adaptive control: from the front's progress to operator rates and a diagnosis."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, replace
from statistics import fmean
from typing import Any, Literal

from deap.tools import Logbook, Statistics

from genomes.distance import diversity
from genomes.genome import Genome
from landscape.bandit import Payoff, shares
from landscape.fdc import crossover_bias, fitness_distance_correlation
from landscape.front import REGIONS, Bounds, hypervolume, missing_regions, spacing, widest_gap
from landscape.points import Point, non_dominated
from landscape.ruggedness import LandscapeShape, survey

FailureMode = Literal["regression", "split", "deficiency", "diversity_loss", "stagnation"]

PROBE_TEAMS = 8  # with fewer, a rank correlation is mostly chance
WINDOW = 3  # generations
# A gain of this much over the window counts as full progress.
HYPERVOLUME_GAIN = 0.01
ACCURACY_GAIN = 0.02
COST_GROWTH = 0.5
ENOUGH_DIVERSITY = 0.5
# Of hypervolume, accuracy, cost and diversity.
EARLY_WEIGHTS = (0.2, 0.2, 0.1, 0.5)
LATE_WEIGHTS = (0.4, 0.35, 0.15, 0.1)
STEEPNESS, MIDPOINT = 12.0, 0.65
MOST_RADICAL = 0.5
RATE_LIMITS = (0.05, 0.95)
REGRESSION = 0.02
WIDE_GAP, UNEVEN_SPACING = 0.35, 0.15


@dataclass(frozen=True)
class Rates:
    """The chance of each operator. The defaults are the base rates."""

    crossover: float = 0.6
    topology: float = 0.4
    role: float = 0.3
    radical: float = 0.05
    growth: float = 0.5  # the weight of topology edits that add


@dataclass(frozen=True)
class Pressure:
    """The four parts of the control index, each from 0 to 1."""

    hypervolume_stagnation: float
    accuracy_stagnation: float
    cost_pressure: float
    diversity_deficit: float


@dataclass(frozen=True)
class Control:
    """What one generation showed, and how to breed the next."""

    hypervolume: float
    spacing: float
    gap: float
    coverage: float
    diversity: float
    shape: LandscapeShape
    pressure: Pressure
    index: float
    exploration: float  # the index through the sigmoid
    rates: Rates
    failure_mode: FailureMode | None

    @property
    def diversity_deficit(self) -> float:
        return self.pressure.diversity_deficit

    def as_dict(self) -> dict[str, Any]:
        """Flat, with numbers throughout but for `failure_mode`."""
        fields = asdict(self)
        rates = {f"{name}_rate": rate for name, rate in fields.pop("rates").items()}
        parts = fields.pop("shape") | fields.pop("pressure")
        return {**fields, **parts, **rates}


class Controller:
    """With `adaptive` off it still measures, but keeps the base rates and diagnoses nothing."""

    def __init__(self, bounds: Bounds, *, adaptive: bool = True) -> None:
        self.fdc: float | None = None
        self.logbook = Logbook()  # a record a generation
        self._bounds, self._adaptive = bounds, adaptive
        self._recent: deque[dict[str, tuple[Genome, Point]]] = deque(maxlen=WINDOW + 1)
        self._statistics = Statistics()
        self._statistics.register("accuracy", lambda points: max(point.accuracy for point in points))
        self._statistics.register("cost", lambda points: fmean(point.cost for point in points))
        self._statistics.register("hypervolume", lambda points: hypervolume(points, bounds))

    def probe(self, genomes: Sequence[Genome], points: Sequence[Point]) -> None:
        """Measures the fitness-distance correlation, as soon as there are teams enough."""
        if self.fdc is None and len(points) >= PROBE_TEAMS:
            self.fdc = fitness_distance_correlation(genomes, points)

    def mix(self, rates: Mapping[str, float], payoffs: Sequence[Payoff]) -> dict[str, float]:
        """Each operator's share of the budget: its rate, moved toward what has lately bought hypervolume."""
        return shares(rates, payoffs if self._adaptive else ())

    def update(self, genomes: Sequence[Genome], points: Sequence[Point], lateness: float) -> Control:
        """Once a generation, with the selected population. `lateness` is the share of the search done."""
        front = [points[place] for place in non_dominated(points)]
        self.logbook.record(**self._statistics.compile(points))
        self._recent.append(
            {genome.id: (genome, point) for genome, point in zip(genomes, points, strict=True)}
        )
        volume, variety = self.logbook[-1]["hypervolume"], diversity(genomes)
        pressure = self._pressure(variety)
        index = control_index(pressure, lateness)
        known = {name: team for generation in self._recent for name, team in generation.items()}
        control = Control(
            hypervolume=volume,
            spacing=spacing(front, self._bounds),
            gap=widest_gap(front, self._bounds)[0],
            coverage=1 - len(missing_regions(front)) / REGIONS,
            diversity=variety,
            shape=survey(*zip(*known.values(), strict=True)),
            pressure=pressure,
            index=index,
            exploration=1 / (1 + math.exp(-STEEPNESS * (index - MIDPOINT))),
            rates=Rates(),
            failure_mode=None,
        )
        if not self._adaptive:
            return control
        rates = adapted_rates(control, crossover_bias(self.fdc or 0.0) * max(0.0, 1 - 2 * lateness))
        peak = max(self.logbook.select("hypervolume")[-len(self._recent) :])
        return replace(control, rates=rates, failure_mode=diagnose(control, peak))

    def _pressure(self, variety: float) -> Pressure:
        then, now = self.logbook[-len(self._recent)], self.logbook[-1]
        # A window that is not yet full is weaker evidence of a standstill.
        evidence = (len(self._recent) - 1) / WINDOW
        return Pressure(
            evidence * _clip(1 - (now["hypervolume"] - then["hypervolume"]) / HYPERVOLUME_GAIN),
            evidence * _clip(1 - (now["accuracy"] - then["accuracy"]) / ACCURACY_GAIN),
            _clip((now["cost"] / then["cost"] - 1) / COST_GROWTH) if then["cost"] else 0.0,
            _clip(1 - variety / ENOUGH_DIVERSITY),
        )


def control_index(pressure: Pressure, lateness: float) -> float:
    """Equation 10, with weights that slide from early to late as `lateness` goes from 0 to 1."""
    parts = zip(astuple(pressure), EARLY_WEIGHTS, LATE_WEIGHTS, strict=True)
    return _clip(sum(part * (early + (late - early) * lateness) for part, early, late in parts))


def adapted_rates(control: Control, bias: float) -> Rates:
    """Plateaus call for new roles and separate peaks for new graphs; rough ground spoils crossover."""
    base, shape, deficit = Rates(), control.shape, control.diversity_deficit
    topology = 1 + control.index + (deficit + shape.multimodality - shape.ruggedness) / 2
    role = 1 + control.index + (deficit + shape.neutrality - shape.ruggedness) / 2
    growth = 1 + (control.index - control.pressure.cost_pressure) / 2
    return Rates(
        crossover=_clip(base.crossover * (1 - (deficit + shape.ruggedness) / 4) + bias, *RATE_LIMITS),
        topology=_clip(base.topology * topology, *RATE_LIMITS),
        role=_clip(base.role * role, *RATE_LIMITS),
        radical=MOST_RADICAL * control.exploration,
        growth=_clip(base.growth * growth, *RATE_LIMITS),
    )


def diagnose(control: Control, peak_hypervolume: float) -> FailureMode | None:
    """The first failure that applies. A front that still grows is left to grow, whatever its shape."""
    if control.hypervolume < (1 - REGRESSION) * peak_hypervolume:
        return "regression"
    if control.diversity_deficit > 0.5:
        return "diversity_loss"
    if control.pressure.hypervolume_stagnation <= 0.5:
        return None
    if control.exploration > 0.5:
        return "stagnation"
    if control.gap > WIDE_GAP or control.spacing > UNEVEN_SPACING:
        return "split"
    return "deficiency" if control.coverage < 1 else None


def _clip(value: float, low: float = 0.0, high: float = 1.0) -> float:
    return min(high, max(low, value))
