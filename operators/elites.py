"""The external archive: every non-dominated team so far, so that a lost one can come back."""

from collections.abc import Sequence

from deap.base import Fitness
from deap.tools import ParetoFront

from genomes.genome import Genome
from landscape.points import Point

REINJECTION_PERIOD = 3
REINJECTED = 2


class _Losses(Fitness):  # type: ignore[misc]
    """A subclass, since deap's `creator` writes globals."""

    weights = (-1.0, -1.0, -1.0)


class _Elite:
    def __init__(self, genome: Genome, point: Point) -> None:
        self.genome, self.fitness = genome, _Losses(point.losses)

    def __deepcopy__(self, memo: object) -> "_Elite":
        # deap copies what it archives, and a genome cannot change.
        return self


class EliteArchive:
    def __init__(self) -> None:
        self._front = ParetoFront(similar=lambda first, second: first.genome.id == second.genome.id)

    @property
    def genomes(self) -> list[Genome]:
        """Most accurate first."""
        return [elite.genome for elite in self._front]

    def update(self, genomes: Sequence[Genome], points: Sequence[Point]) -> None:
        """Only teams that have met every row: their points no longer move."""
        self._front.update([_Elite(genome, point) for genome, point in zip(genomes, points, strict=True)])

    def reinject(self, generation: int, population: Sequence[Genome]) -> list[Genome]:
        """Every few generations, the most accurate elites that the population has lost."""
        if generation % REINJECTION_PERIOD:
            return []
        present = {genome.id for genome in population}
        return [genome for genome in self.genomes if genome.id not in present][:REINJECTED]
