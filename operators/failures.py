"""The train rows: where the team fails, which failures are alike, and which labels are suspect."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from statistics import fmean

from genomes.genome import WorkedExample
from genomes.retrieval import Pool
from genomes.trace import Outcome
from landscape.evidence import RowModel
from operators.lessons import Scores, joined

GROUP = 4  # failures shown for one lesson
MOST_SHOWINGS = 4  # of a row, after which it is taken to be beyond a lesson
NEIGHBOURHOOD = 24
SAME_MISTAKES = 3  # of a row that no team has answered as labelled, before its label is suspect
GOOD_TEAM = 0.6


def answers_repeat(rows: Sequence[WorkedExample]) -> bool:
    return len({row.output for row in rows}) <= len(rows) / 2


class TrainRecord:
    def __init__(self, rows: Sequence[WorkedExample], *, by_answer: bool) -> None:
        """`rows` have the question as their input and the gold answer as their output."""
        self.rows = Pool(rows)
        self.scores: dict[str, tuple[float, ...]] = {}  # of the team that learns, as it is now
        self.latest: dict[str, Outcome] = {}
        self.stale: set[str] = set()  # last run before the latest lessons
        self.shown: Counter[str] = Counter()
        self.model = RowModel()
        self._answers: defaultdict[str, list[str | None]] = defaultdict(list)  # None: right, or unreadable
        # Where answers repeat, as labels do, a shared answer is the best sign of a shared cause.
        self.by_answer = by_answer

    @property
    def accuracy(self) -> float:
        return fmean(map(fmean, self.scores.values())) if self.scores else 0.5

    def observe(self, outcomes: Iterable[Outcome]) -> None:
        """Take in outcomes of the team that learns."""
        for outcome in outcomes:
            self.scores[outcome.row] = (*self.scores.get(outcome.row, ()), outcome.score.value)
            self.latest[outcome.row] = outcome
            self.stale.discard(outcome.row)
            self._answers[outcome.row].append(None if outcome.score.value >= 1 else outcome.score.answer)
        self.model = RowModel.fit(self.scores.values())

    def revise(self, changed: Scores, unchanged: Scores) -> None:
        """After a change of lessons: rows that it changed start anew, and the others gain samples."""
        self.scores = joined(self.scores, unchanged) | dict(changed)
        self.stale.update(self.latest if changed else ())
        for row in changed:
            self._answers[row].append(None)

    def start_over(self) -> None:
        """For another team."""
        self.scores, self.latest, self.stale, self.shown = {}, {}, set(), Counter()

    def unseen(self) -> list[str]:
        return [row for row in self.rows.by_row if row not in self.scores]

    def failures(self) -> list[str]:
        """The likeliest to teach something first."""
        bar = max(0.5, self.accuracy)
        hopeless = {*self.suspects(), *(row for row, times in self.shown.items() if times >= MOST_SHOWINGS)}
        rows = [
            row
            for row, outcome in self.latest.items()
            if outcome.score.value < 1 and fmean(self.scores[row]) <= bar and row not in hopeless
        ]
        return sorted(rows, key=lambda row: (self.shown[row], self.model.expected(self.scores[row])))

    def groups(self, count: int, for_an_answer: int) -> list[list[str]]:
        """Up to `count` groups of like failures, the largest and least tried first."""
        waiting = {row: None for row in self.failures() if row not in self.stale}
        groups: list[list[str]] = []
        asked: Counter[str] = Counter()
        for seed in list(waiting):
            kind = self.rows.by_row[seed].output if self.by_answer else seed
            if seed in waiting and asked[kind] < for_an_answer:
                asked[kind] += 1
                groups.append(self._alike(seed, waiting))
                waiting = {row: None for row in waiting if row not in groups[-1]}
        return sorted(groups, key=lambda rows: -sum(0.5 ** self.shown[row] for row in rows))[:count]

    def near(self, lesson: str, rows: Sequence[str], count: int, tried: Collection[str]) -> list[str]:
        """Rows where a lesson may matter: near its text or the `rows` behind it, or with their answer."""
        nearness: defaultdict[str, float] = defaultdict(float)
        for text, weight in [(lesson, 1.0), *((self.rows.by_row[row].input, 1 / len(rows)) for row in rows)]:
            found = self.rows.nearest(text, NEIGHBOURHOOD)
            for example, similarity in found:
                nearness[example.row] += weight * similarity / (found[0][1] or 1.0)
        answers = {self.rows.by_row[row].output for row in rows} if self.by_answer else set()
        for row in self.scores:
            if self.rows.by_row[row].output in answers:
                nearness[row] += 0.5 * (1 - self.model.expected(self.scores[row]))
        return sorted((row for row in nearness if row not in tried), key=lambda row: -nearness[row])[:count]

    def suspects(self) -> dict[str, str]:
        """Rows that a good team always gets wrong in one way, and that no lesson mends; with that answer."""
        if self.accuracy < GOOD_TEAM:
            return {}
        return {
            row: answers[0]
            for row, answers in self._answers.items()
            if len(answers) >= SAME_MISTAKES
            and len(set(answers)) == 1
            and answers[0] is not None
            and self.shown[row] + 2 * self._neighbours_say(row, answers[0]) >= 3
        }

    def _neighbours_say(self, row: str, answer: str) -> bool:
        nearest = self.rows.nearest(self.rows.by_row[row].input, 3)
        return sum(example.output == answer for example, _ in nearest) >= 2

    def _alike(self, seed: str, failures: Collection[str]) -> list[str]:
        own = self.rows.by_row[seed]
        nearest = [example.row for example, _ in self.rows.nearest(own.input, NEIGHBOURHOOD)]
        alike = (
            row
            for row in dict.fromkeys([seed, *nearest, *failures])
            if row in failures and not (self.by_answer and self.rows.by_row[row].output != own.output)
        )
        return list(alike)[:GROUP]
