"""What a search mode works with: the task, metered calls, the budget left and the journal."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evo_mas.budget.work import Meter
from evo_mas.config.models import OPTIMIZER
from evo_mas.config.task_file import Config
from evo_mas.errors import InputError, RequestRejected
from evo_mas.evaluation.evaluated import Evaluated, Kind
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.models.call import Message, Request
from evo_mas.models.gateway import Gateway
from evo_mas.search.archive import Archive
from evo_mas.search.funds import Funds
from evo_mas.search.journal import Journal
from evo_mas.tasks.rows import Row
from evo_mas.tasks.task import Task
from evo_mas.usage import Usage
from genomes.genome import Candidate, Genome
from genomes.trace import Outcome, Score, Trace
from operators.admissibility import Rules
from operators.rewriting import Ask

PROBE_ROWS = 6  # what the baseline uses on these sizes the plan


@dataclass(frozen=True)
class Setup:
    """A run's inputs, loaded and checked."""

    config: Config
    task: Task
    starts: tuple[Candidate, ...]  # the baseline first
    rules: Rules
    inherited_rows: frozenset[str]


class Session(Funds):
    def __init__(self, setup: Setup, gateway: Gateway, evaluator: Evaluator, journal: Journal) -> None:
        super().__init__(setup.config, setup.task, gateway, journal)
        self.setup, self.rules, self.evaluator = setup, setup.rules, evaluator
        self.contenders: dict[str, Evaluated[Candidate]] = {}  # those that the final choice is made among
        self.believed: Mapping[str, float] = {}  # their accuracy with the luck taken out, where known

    async def begin(self) -> None:
        """Size the plan, and measure the baseline."""
        leg, team = self.journal.leg, self.setup.starts[0]
        probe = await self.evaluator.evaluate(team, self.task.dev[:PROBE_ROWS], call=self.call)
        self._unit = self._first_standing(probe).row_cost if probe else Usage()
        leg.plan = self.plan = leg.plan or self._new_plan()
        planned = self.task.dev[: self.plan.dev_rows]
        outcomes = await self.evaluator.evaluate(team, planned, call=self.call) if probe else []
        if not outcomes:
            raise InputError("the service rejected every dev row; check the model's settings and the data")
        answered = {outcome.row for outcome in outcomes}
        self.dev = [row for row in planned if row.id in answered]
        self.journal.run.set_aside = [row.id for row in planned if row.id not in answered]
        self.baseline = self._first_standing(outcomes)
        self.record_team(self.baseline)
        self.provide_for(self.archive([self.baseline]))
        if not self.journal.run.front:  # so that there is something to show and export from here on
            self.journal.front([self.baseline], self.baseline)
            self.journal.write()

    def rng(self, *labels: int | str) -> np.random.Generator:
        """A stream of its own for each use, so that no draw depends on the order of others."""
        numbers = [zlib.crc32(label.encode()) if isinstance(label, str) else label for label in labels]
        return np.random.default_rng([self.settings.seed, self.journal.leg.index, *numbers])

    def meter(self, job: int | None = None) -> Meter:
        """For a job that runs beside others. One that the record does not cover waits for the replay."""
        recorded = job is None or job in self.journal.recorded_jobs
        return Meter(self._call, None if recorded else self.journal.caught_up)

    def ask(self, call: Meter | None = None, label: str = "") -> Ask:
        """The optimizer model."""
        meter = call or self.call

        async def ask(
            messages: Sequence[Message], *, temperature: float | None = None, tag: str = ""
        ) -> str | None:
            sample = f"{self.settings.seed}/{self.journal.leg.index}/{label}/{tag}"
            meter.advance(1)
            try:
                reply = await meter(Request(OPTIMIZER, messages, sample, "optimizer", temperature))
            except RequestRejected:
                return None
            return None if reply.failure else reply.text

        return ask

    async def evaluate(
        self, candidate: Candidate, rows: Sequence[Row], *, call: Meter | None = None, sample: str = ""
    ) -> list[Outcome]:
        """Outcomes in row order, without the rows that the service rejects."""
        if not sample and not self.settings.uses("shared_calls") and candidate is not self.setup.starts[0]:
            sample = candidate.id
        purpose = "rescoring" if sample == "rescore" else "search"
        meter = call or self.call
        meter.advance(candidate.depth if isinstance(candidate, Genome) else 1)
        return await self.evaluator.evaluate(candidate, rows, sample=sample, purpose=purpose, call=meter)

    async def measure(
        self, standing: Evaluated[Kind], rows: int | None = None, *, call: Meter | None = None
    ) -> Evaluated[Kind]:
        """Extend a standing to the first `rows` dev rows, or to all."""
        wanted = self.dev[standing.rows : rows]
        if not wanted:
            return standing
        outcomes = self._filled(wanted, await self.evaluate(standing.team, wanted, call=call))
        return replace(standing, scoring=self.baseline.scoring).extended(outcomes)

    async def rescore(self, standing: Evaluated[Kind]) -> Evaluated[Kind]:
        outcomes = await self.evaluate(standing.team, self.dev, sample="rescore")
        return standing.resampled(self._filled(self.dev, outcomes))

    def archive(
        self,
        members: Iterable[Evaluated[Kind]],
        rows: int | None = None,
        believed: Mapping[str, float] | None = None,
    ) -> Archive[Kind]:
        return Archive(list(members), rows or len(self.dev), self.settings, self.baseline, believed or {})

    def record_team(self, standing: Evaluated[Candidate]) -> None:
        self.journal.team(standing, len(self.dev))
        if standing.rows == len(self.dev):
            self.contenders[standing.id] = standing

    def record_generation(
        self,
        archive: Archive[Candidate] | None = None,
        population: Sequence[Evaluated[Candidate]] = (),
        **fields: Any,
    ) -> None:
        """Close a generation, by default on the complete teams. `fields`: phase, control, injection."""
        finished = self.archive(team for team in self.contenders.values() if team.rows == len(self.dev))
        archive = archive or finished
        measured = self.archive(archive.members, archive.rows)
        self.provide_for(archive)
        self.journal.front(finished.front, finished.selected)
        self.journal.close_generation(
            archive.front,
            population or archive.front,
            work=self.work,
            selected=archive.selected.id,
            hypervolume=measured.hypervolume,
            best_accuracy=measured.best_accuracy,
            **fields,
        )
        self.journal.tell("searching", [team.id for team in archive.front], self._share_done())

    def _first_standing(self, outcomes: list[Outcome]) -> Evaluated[Candidate]:
        """The baseline's. All that was used beyond its own calls was the judge's."""
        standing = Evaluated(self.setup.starts[0]).extended(outcomes)
        if self.config.task.metric != "judge":
            return standing
        more = self.call.usage * (1 / len(outcomes)) - standing.usage
        return replace(
            standing, scoring=Usage(max(1.0, more.calls), max(0.0, more.tokens), max(0.0, more.usd))
        )

    def _filled(self, rows: Sequence[Row], outcomes: list[Outcome]) -> list[Outcome]:
        """The service answers the baseline on every row of `dev`, so a rejection here is the team's doing."""
        if len(outcomes) == len(rows):
            return outcomes
        found = {outcome.row: outcome for outcome in outcomes}
        rejected = Trace("", failure="rejected"), Score(0.0)
        return [found.get(row.id) or self.evaluator.outcome(row, *rejected) for row in rows]
