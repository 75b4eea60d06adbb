"""Which operator goes next, and on which parent."""

from collections import Counter

import numpy as np

from evo_mas.search.coevolve.moves import Move, Parent, informed_moves
from evo_mas.search.coevolve.paper import breeding, injection, own_operators
from evo_mas.search.coevolve.population import Member, Population
from evo_mas.search.coevolve.session import Session
from evo_mas.search.coevolve.trials import Birth
from landscape.steering import FAVOURITE, Steering
from operators.space import SearchSpace, pick
from operators.survival import tournament

REPEAT = 0.1  # the weight of a move that is under way on the same parent, or has come to nothing there
MOST_REPEATS = 4
PARENTS = (0.6, 0.3, 0.1)  # the most accurate team, any on the front, a tournament's winner
SIMPLEST_SHARE, KNEE_SHARE = 0.95, 0.35  # how often moves that ask for these parents get them


class Repertoire:
    def __init__(self, session: Session, space: SearchSpace) -> None:
        self._settings, self._dev_rows = session.settings, len(session.dev)
        self._paper = self._settings.protocol == "paper"
        self._steering = Steering(adaptive=self._settings.uses("steering"))
        self.learnt: frozenset[str] = frozenset()
        self._barren: Counter[tuple[str, str]] = Counter()
        self._can_write: bool | None = None  # whether the optimizer model has ever given a usable prompt
        self._moves = ([] if self._paper else informed_moves(session, space)) + [
            Move(
                name,
                operator,
                1 if self._paper else FAVOURITE,
                needs=("crossover" if crossover else "mutation",),
            )
            for name, (operator, crossover) in own_operators(session.config).items()
        ]

    def draw(
        self, population: Population, done: float, under_way: set[tuple[str, str]], rng: np.random.Generator
    ) -> tuple[Move, Member]:
        """`done` is the share of the search behind us."""
        parents, options, priors = self._parents(population, rng), {}, {}
        for move in self._open_moves(population, done):
            parent = parents[move.parent]
            if move.suits(parent.team) and not (move.step.gain > 0 and parent.is_flawless(self._dev_rows)):
                pair = (move.name, parent.id)
                repeats = 0 if self._paper else (pair in under_way) + min(self._barren[pair], MOST_REPEATS)
                options[move.name], priors[move.name] = (move, parent), move.prior * REPEAT**repeats
        return options[self._steering.draw(priors, rng)]

    def observe(self, birth: Birth, gain: float, cost: float) -> None:
        move, proposal = birth.job.move, birth.proposal
        self.learnt |= set(proposal.lessons)
        if proposal.target:
            self._can_write = self._can_write or bool(proposal.text)
        if birth.child or cost:
            self._steering.observe(move.name, gain, cost)
        else:  # it says nothing of the move, only that this parent has no use for it
            self._barren[move.name, birth.job.bench.parent.id] += 1

    def _open_moves(self, population: Population, done: float) -> list[Move]:
        settings = self._settings
        barred = ("topology" if done <= 0.5 else "prompts") if settings.staged else "nothing"
        bred = breeding(prompts=barred != "prompts", topology=barred != "topology")
        moves = [Move("breed", bred, 2 if self._paper else 0.1, needs=()), *self._moves]
        if population.control and (mode := population.control.failure_mode) and not self._paper:
            moves.append(Move("injection", injection(mode), 0.1, aspect="topology", needs=()))
        # A good optimizer model can have one bad series, so it is tried again halfway.
        idle = {"lessons": not self.learnt, "reflection": self._can_write is False and not 0.45 < done < 0.55}
        return [
            move
            for move in moves
            if move.aspect != barred
            and all(settings.uses(part) and not idle.get(part) for part in move.needs)
        ]

    def _parents(self, population: Population, rng: np.random.Generator) -> dict[Parent, Member]:
        archive, usual = population.archive, population.parents[tournament(len(population.parents), rng)]
        if self._paper:
            return {"usual": usual}
        usual = (archive.front[0], pick(archive.front, rng), usual)[rng.choice(3, p=PARENTS)]
        frugal = self._settings.uses("lessons") and rng.random() < SIMPLEST_SHARE
        return {
            "usual": usual,
            "simplest": archive.simplest if frugal else usual,
            "knee": archive.knee if rng.random() < KNEE_SHARE else usual,
        }
