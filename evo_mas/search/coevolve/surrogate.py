"""What the fitness model makes of the population, and of children that have not been scored."""

from collections.abc import Sequence
from dataclasses import replace

from evo_mas.config.search import SearchSettings
from evo_mas.search.coevolve.forecast import share_asked
from evo_mas.search.coevolve.population import Member, Population
from evo_mas.usage import Usage
from genomes.genome import Genome
from landscape.fitness import Design, FitnessModel
from landscape.front import hypervolume
from landscape.points import Point, non_dominated
from landscape.racing import contribution, promise
from operators.genes import Findings, design


class Surrogate:
    """One generation's view. Making it ranks the population by believed accuracy."""

    def __init__(self, population: Population, settings: SearchSettings, findings: Findings) -> None:
        self._settings, self._findings = settings, findings
        members = self._members = list(population.members.values())
        designs = [self._design(member.team, share_asked(member)) for member in members]
        self._model = FitnessModel(
            designs, [member.contributions() for member in members], population.baseline.rows
        )
        self._fitness = {one.id: self._model.predict(one) for one in designs}
        population.rank({name: fitness.accuracy for name, fitness in self._fitness.items()})
        self._points, self._bounds = population.archive.points, population.archive.bounds
        self._front = self._front_of(members)
        self._holding = [member for member in members if not member.shortfall()]

    def promise(self, member: Member) -> float:
        """The hypervolume that it may add to the other teams'."""
        point = self._points[member.id]
        # A team that holds the task's floors has only its like to beat.
        rivals = self._holding if member in self._holding else self._members
        others = [other for other in rivals if other is not member]
        is_changed = point in self._front or len(rivals) < len(self._members)
        return self._promise(
            point, self._fitness[member.id].doubt, self._front_of(others) if is_changed else self._front
        )

    def promise_of_child(self, team: Genome, usage: Usage, asked: float) -> float:
        accuracy, doubt = self._model.predict(self._design(team, asked))
        return self._promise(
            Point(accuracy, getattr(usage, self._settings.cost), team.complexity), doubt, self._front
        )

    def gain(self, member: Member, rivals: Sequence[Member]) -> float:
        """The hypervolume that it is believed to add to theirs."""
        point = self._points[member.id]
        return contribution(point, self._front_of(rivals), self._bounds) * self._within_ceiling(point)

    def lift(self, accuracy: float) -> float:
        """The hypervolume that the front would gain if each of its teams gained that accuracy."""
        lifted = [
            replace(point, accuracy=min(1.0, point.accuracy + accuracy * bool(point.cost)))
            for point in self._front
        ]
        return hypervolume(lifted, self._bounds) - hypervolume(self._front, self._bounds)

    def _promise(self, point: Point, doubt: float, rivals: Sequence[Point]) -> float:
        return promise(point, doubt, rivals, self._bounds) * self._within_ceiling(point)

    def _within_ceiling(self, point: Point) -> bool:
        return self._settings.max_cost is None or point.cost <= self._settings.max_cost

    def _front_of(self, members: Sequence[Member]) -> list[Point]:
        points = list(filter(self._within_ceiling, (self._points[member.id] for member in members)))
        return [points[place] for place in non_dominated(points)]

    def _design(self, team: Genome, asked: float) -> Design:
        full = design(team, self._findings, asked)
        # Without beliefs a team has one gene, its own, and so lends nothing to its relatives.
        return full if self._settings.uses("beliefs") else Design(team.id, {team.id: 4.0})
