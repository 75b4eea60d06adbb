"""Simulated: how often the audit claims a gain in macro-F1 or balanced accuracy, and its intervals miss.

python -m experiments.objective_calibration [--trials N]
"""

import argparse
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from evo_mas.audit.measures import compare, interval
from evo_mas.tasks.metrics.objective import Objective
from experiments.benchmark.files import table
from genomes.trace import Score


class Scored(NamedTuple):
    gold: str
    score: Score


@dataclass(frozen=True)
class Team:
    """Its recall of class 0, and of the others. A wrong answer is any other class."""

    first: float
    others: float

    def confusion(self, classes: int) -> NDArray[np.float64]:
        recalls = np.array([self.first] + [self.others] * (classes - 1))
        identity = np.eye(classes)
        return np.asarray(identity * recalls + (1 - identity) * (1 - recalls[:, None]) / (classes - 1))


@dataclass(frozen=True)
class World:
    shares: tuple[float, ...]
    rows: int
    baseline: Team
    team: Team
    group_size: int = 1  # rows of a group are copies, the hardest case
    tied: bool = False  # the team's recall of the other classes is set so that both score the same

    def truth(self, team: Team, name: str) -> float:
        shares = np.array(self.shares)
        joint = shares[:, None] * team.confusion(len(shares))
        chances = (shares + joint.sum(axis=0)) / 2 if name == "macro_f1" else shares
        return float(np.mean(joint.diagonal() / chances))

    def rival(self, name: str) -> Team:
        def lead(others: float) -> float:
            return self.truth(replace(self.team, others=others), name) - self.truth(self.baseline, name)

        return replace(self.team, others=brentq(lead, 0.01, 1)) if self.tied else self.team

    def answers(self, team: Team, golds: NDArray[np.int64], rng: np.random.Generator) -> list[Scored]:
        limits = team.confusion(len(self.shares)).cumsum(axis=1)[golds]
        given = (rng.random((len(golds), 1)) > limits).sum(axis=1)
        pairs = zip(golds.tolist(), given.tolist(), strict=True)
        scored = [Scored(str(gold), Score(float(gold == answer), str(answer))) for gold, answer in pairs]
        return [one for one in scored for _ in range(self.group_size)]


RARE, USUAL = (0.05, 0.95), Team(0.6, 0.97)
WORLDS = {
    "95/5, equal teams, 60 rows": World(RARE, 60, USUAL, USUAL),
    "95/5, equal teams, 300 rows": World(RARE, 300, USUAL, USUAL),
    "95/5, equal teams, 1,000 rows": World(RARE, 1000, USUAL, USUAL),
    "95/5, equal teams, 100 groups of 5": World(RARE, 500, USUAL, USUAL, group_size=5),
    "95/5, a tie with more recall, 300 rows": World(RARE, 300, USUAL, Team(0.95, 0), tied=True),
    "95/5, a tie with less recall, 300 rows": World(RARE, 300, Team(0.95, 0.6), Team(0.6, 0), tied=True),
    "50 classes, equal teams, 150 rows": World((0.02,) * 50, 150, Team(0.7, 0.7), Team(0.7, 0.7)),
    "95/5, recall 30% to 90%, 300 rows": World(RARE, 300, Team(0.3, 0.98), Team(0.9, 0.98)),
    "95/5, recall 30% to 90%, 1,000 rows": World(RARE, 1000, Team(0.3, 0.98), Team(0.9, 0.98)),
}


def rates(world: World, name: str, trials: int, seed: int = 0) -> tuple[float, float, float]:
    """The shares of trials with a win, with a loss, and with the true value outside the team's interval."""
    rng, units = np.random.default_rng(seed), world.rows // world.group_size
    objective = Objective(name, labels=tuple(map(str, range(len(world.shares)))))
    groups, rival = [str(row // world.group_size) for row in range(world.rows)], world.rival(name)
    events = []
    for _ in range(trials):
        golds = rng.choice(len(world.shares), units, p=world.shares)
        ours, theirs = (world.answers(team, golds, rng) for team in (rival, world.baseline))
        least, most = compare(objective, ours, theirs, groups).interval
        low, high = interval(objective, ours, groups)
        events.append((least > 0, most < 0, not low <= world.truth(rival, name) <= high))
    wins, losses, misses = np.mean(events, axis=0).tolist()
    return wins, losses, misses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    trials = parser.parse_args().trials
    lines = [
        [title, name, *(f"{rate:.1%}" for rate in rates(world, name, trials))]
        for title, world in WORLDS.items()
        for name in ("macro_f1", "balanced_accuracy")
    ]
    print(table(["World (simulated)", "Objective", "Better", "Worse", "Interval misses"], lines))


if __name__ == "__main__":
    main()
