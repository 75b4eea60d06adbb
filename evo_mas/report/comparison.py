"""One team beside the baseline: what changed, and on which rows and classes that told."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from evo_mas.report.changes import Change, changes
from evo_mas.report.tallies import ancestry
from evo_mas.report.wording import headed_by
from evo_mas.store import rows
from evo_mas.store.records import LessonRecord, TeamRecord
from evo_mas.store.run import Run
from genomes.genome import Genome
from landscape.points import ROUNDING

MATRIX_CLASSES = 14  # beyond that, only the commonest confusions are listed


class HeldLesson(NamedTuple):
    text: str
    record: LessonRecord | None  # None for one that came with a start team
    since: TeamRecord  # the oldest ancestor that held it


@dataclass(frozen=True)
class BaselineComparison:
    team: TeamRecord  # the baseline itself, where the search found no other
    changes: list[Change]
    moved: dict[str, tuple[int, int, int]]  # by split: rows fixed, broken and in all
    fixed: list[rows.ResultPair]  # on dev; the page shows no audit row
    broken: list[rows.ResultPair]
    lessons: list[HeldLesson]
    unused: list[LessonRecord]


@dataclass(frozen=True)
class Confusion:
    answers: list[str]  # the matrix's columns, "" for no answer; empty if it would be too large
    commonest: list[tuple[str, str, int]]  # gold, answer and rows


def compare(run: Run) -> BaselineComparison | None:
    """Of the team that the verdict is about, or of the leader so far."""
    audit, baseline = run.audit, run.teams.get(run.record.baseline)
    team = run.teams[audit.subject.id] if audit else headed_by(run)
    if not baseline or not team or (team is baseline and not audit):
        return None
    scores = {"audit": (audit.baseline.scores, audit.subject.scores)} if audit else {}
    scores["dev"] = baseline.scores, team.scores
    moved = {
        split: _moved(before, after)
        for split, (before, after) in scores.items()
        if len(before) == len(after) > 0
    }
    fixed, broken = rows.changed_rows(run, team.id, baseline.id)
    if (fixed or broken) and "dev" in moved:  # a score may be a mean of samples; count what is listed
        moved["dev"] = len(fixed), len(broken), moved["dev"][2]
    records, texts = {record.text: record for record in run.lessons}, _lesson_texts(team)
    first = {
        text: holder for holder in [team, *ancestry(run, team.id)[::-1]] for text in _lesson_texts(holder)
    }
    lessons = [HeldLesson(text, records.get(text), first[text]) for text in texts]
    unused = [record for text, record in records.items() if text not in texts]
    return BaselineComparison(team, changes(baseline.team, team.team), moved, fixed, broken, lessons, unused)


def confusion(matrix: Mapping[str, Mapping[str, int]]) -> Confusion:
    answers = list(
        dict.fromkeys([*matrix, *sorted({a for row in matrix.values() for a in row}, reverse=True)])
    )
    wrong = Counter({(gold, a): n for gold, row in matrix.items() for a, n in row.items() if a != gold})
    commonest = [(gold, answer, number) for (gold, answer), number in wrong.most_common(MATRIX_CLASSES)]
    return Confusion(answers if len(answers) <= MATRIX_CLASSES else [], commonest)


def _lesson_texts(record: TeamRecord) -> list[str]:
    agents = record.team.agents if isinstance(record.team, Genome) else ()
    return list(dict.fromkeys(lesson.text for agent in agents for lesson in agent.lessons))


def _moved(before: list[float], after: list[float]) -> tuple[int, int, int]:
    gains = [new - old for old, new in zip(before, after, strict=True)]
    return sum(gain > ROUNDING for gain in gains), sum(gain < -ROUNDING for gain in gains), len(gains)
