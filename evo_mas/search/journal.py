"""Writes down a stage of the search, and checks a resumed one against what was written."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from pydantic import BaseModel

from evo_mas.budget.billing import Billing
from evo_mas.budget.planner import Planner
from evo_mas.errors import InputError, Paused
from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.models.gateway import DIVERGED, Gateway
from evo_mas.store.records import (
    GenerationRecord,
    LessonRecord,
    MistakesRecord,
    Plan,
    ProposalRecord,
    RowText,
    RunRecord,
    StageRecord,
    Suspect,
    TeamRecord,
)
from evo_mas.store.run_store import RunStore
from evo_mas.tasks.rows import Row
from evo_mas.tasks.task import Task
from evo_mas.usage import Usage
from genomes.genome import Candidate
from operators.clipping import clip


@dataclass(frozen=True)
class Progress:
    stage: str
    generation: int
    front: list[TeamRecord]
    spent: Callable[[], Usage]  # a function, because spend moves between reports
    done: float | None  # the share of the search behind us, where it has a known end


Watcher = Callable[[Progress], None]

TEXT_KEPT = 600  # characters of a row

_log = logging.getLogger(__name__)


class Journal:
    """A resume replays the search over stored calls. Until it catches up, it neither pays nor writes."""

    def __init__(
        self,
        store: RunStore,
        gateway: Gateway,
        planner: Planner,
        billing: Billing,
        run: RunRecord,
        stage: StageRecord,
        watcher: Watcher | None,
    ) -> None:
        self.run, self.stage = run, stage
        self._recorded = store.read(GenerationRecord)
        self.generation = stage.first_generation if stage.phase == "search" else len(self._recorded)
        self.proposals = stage.first_proposal
        self.teams = {team.id: team for team in store.read(TeamRecord)}
        self._caught_up = False
        self._store, self._gateway, self._planner, self._watcher = store, gateway, planner, watcher
        self._billing, self._told_of_optimizer = billing, False
        self._unwritten: list[BaseModel] = []
        self._shown: set[str] = set()
        self._check_progress()

    @property
    def plan(self) -> Plan:
        assert self.stage.plan, "a stage is planned before it searches"
        return self.stage.plan

    def team(self, team: Evaluated[Candidate], dev_rows: int) -> None:
        record = team.record(dev_rows)
        if known := self.teams.get(record.id):  # a team keeps the lineage of its first appearance
            record = record.model_copy(update=known.model_dump(include={"parents", "operator", "generation"}))
        self.teams[record.id] = record
        self._unwritten.append(record)

    def proposal(self, **fields: Any) -> None:
        """Takes the fields of `ProposalRecord` but its index and generation."""
        self._unwritten.append(ProposalRecord(index=self.proposals, generation=self.generation, **fields))
        self.proposals += 1

    def lesson(self, task: Task, rows: Sequence[Row], **fields: Any) -> None:
        """Takes the other fields of `LessonRecord`. A later record of a lesson replaces an earlier one."""
        texts = [RowText(**_text(task, row)) for row in rows]
        self._unwritten.append(LessonRecord(**{"generation": self.generation, **fields}, rows=texts))

    def suspects(self, task: Task, answers: Mapping[str, str]) -> None:
        """All suspect rows so far, by id, each with the answer that teams give."""
        rows = {row.id: row for row in (*task.train, *task.dev) if row.id in answers}
        self.run.suspects = [Suspect(**_text(task, rows[row]), answer=answers[row]) for row in rows]

    def front(self, front: Sequence[Evaluated[Candidate]], selected: Evaluated[Candidate]) -> None:
        """Only complete teams are ever shown as the front or the choice."""
        complete = [self.teams[member.id] for member in front if self.teams[member.id].complete]
        complete.sort(key=lambda team: (-team.accuracy, team.tokens))
        self.run.front = [team.id for team in complete] or [self.run.baseline]
        self.run.selected = selected.id if selected.id in self.run.front else self.run.front[0]
        for member in front:
            if member.id in self.run.front and member.id not in self._shown:
                self._shown.add(member.id)
                self._unwritten.append(MistakesRecord(id=member.id, outcomes=list(member.mistakes)))

    def close_generation(
        self, front: Sequence[Evaluated[Candidate]], population: Sequence[Evaluated[Candidate]], **fields: Any
    ) -> None:
        record = GenerationRecord(
            index=self.generation,
            work=self._planner.work,
            front=[member.id for member in front],
            mean_tokens=fmean(member.usage.tokens for member in population),
            mean_complexity=fmean(member.team.complexity for member in population),
            **fields,
        )
        if self._caught_up:
            record.outlook = self._billing.outlook(self.stage, self._planner)
        elif record.work == self._recorded[record.index].work:
            record.outlook = self._recorded[record.index].outlook
        else:
            raise InputError(DIVERGED)
        self._planner.outlook = record.outlook
        self._unwritten.append(record)
        self.run.leaders = list(dict.fromkeys([record.selected, *record.front]))
        self.generation += 1
        self._check_progress()
        if self._caught_up and not self._planner.cut_short:
            self.write()
        self.tell("searching", record.front, self._share_done())

    def end_search(self) -> None:
        if not self._caught_up:
            raise InputError(DIVERGED)
        self.write()

    def write(self, *more: BaseModel) -> None:
        for notice in self._gateway.notices:
            self.warn(notice)
        self._store.write(*self._unwritten, *more, self.run, self.stage)
        self._unwritten.clear()

    def warn(self, warning: str) -> None:
        if warning not in self.run.warnings:
            self.run.warnings.append(warning)

    def optimizer_trouble(self, trouble: str, *, pause: bool) -> None:
        """Said as it arises. A stage pauses for it only once, as the search can gain in other ways."""
        if pause and not self.stage.optimizer_failed and self._caught_up:
            self.stage.optimizer_failed = True
            self._store.write(self.stage)
            raise Paused(f"{trouble} Or run the same command again to search without its rewrites.")
        if not self._told_of_optimizer:
            self._told_of_optimizer = True
            _log.warning("%s", trouble)

    def outdate_teams(self) -> None:
        """Their figures come from other settings or data, and stay only as history."""
        for team in self.teams.values():
            team.complete, team.scores = False, []
            self._unwritten.append(team)

    def tell(self, activity: str, front: Sequence[str] = (), done: float | None = None) -> None:
        if self._watcher and self._caught_up:
            teams = [self.teams[team] for team in front]
            self._watcher(Progress(activity, max(0, self.generation - 1), teams, self._spent, done))

    def _spent(self) -> Usage:
        return self._gateway.spent

    def _share_done(self) -> float | None:
        generations = (self.generation - 1) / self.plan.generations if self.plan.generations else None
        shares = (self._planner.share_used, self._planner.share_of_time, generations)
        return max((min(1.0, share) for share in shares if share is not None), default=None)

    def _check_progress(self) -> None:
        self._planner.limits = self.stage.budget_at(self.generation)
        self._gateway.replay_only = self.generation < len(self._recorded)
        if not self._gateway.replay_only:
            self._caught_up = True


def _text(task: Task, row: Row) -> dict[str, str]:
    question, gold = row.question.text(), task.metric.gold_text(row)
    return {"row": row.id, "question": clip(question, TEXT_KEPT), "gold": clip(gold, TEXT_KEPT)}
