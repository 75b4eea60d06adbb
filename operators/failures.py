"""The train rows: where the team fails, which failures are alike, and which labels are suspect."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from genomes.genome import Lesson, WorkedExample
from genomes.retrieval import Pool
from genomes.trace import Outcome
from landscape.evidence import RowModel
from operators.lessons import Evidence

GROUP = 4  # failures shown for one lesson
MOST_SHOWINGS = 4  # of a row, after which it is taken to be beyond a lesson
GROUPS_AN_ANSWER = 3  # in one round; more would mostly teach the same lesson
NEIGHBOURHOOD = 24
STANDS_OUT = 0.65  # of the nearest row's similarity
SAME_MISTAKES = 3  # of a row that no team has answered as labelled, before its label is suspect
GOOD_TEAM = 0.6


def answers_repeat(rows: Sequence[WorkedExample]) -> bool:
    return len({row.output for row in rows}) <= len(rows) / 2


class TrainRecord:
    def __init__(
        self, rows: Sequence[WorkedExample], *, by_answer: bool, weights: Mapping[str, float]
    ) -> None:
        """`rows` have the question as their input and the gold answer as their output."""
        self.rows = Pool(rows)
        self.weights = weights  # of the rows that count for more or less than 1 in the objective
        self.scores: dict[str, tuple[float, ...]] = {}  # of the team that learns, as it is now
        self.latest: dict[str, Outcome] = {}
        self.dated: set[str] = set()  # last run before the latest lessons
        self.stale: set[str] = set()  # those of them that a lesson has probably mended
        self.shown: Counter[str] = Counter()
        self.accuracy, self.model = 0.5, RowModel()
        self._answers: defaultdict[str, list[str | None]] = defaultdict(list)  # None: right, or unreadable
        # Where answers repeat, as labels do, a shared answer is the best sign of a shared cause.
        self.by_answer = by_answer

    def observe(self, outcomes: Iterable[Outcome]) -> None:
        """Take in outcomes of the team that learns."""
        for outcome in outcomes:
            self.scores[outcome.row] = (*self.scores.get(outcome.row, ()), outcome.score.value)
            self.latest[outcome.row] = outcome
            if outcome.row in self.dated and None not in self._answers[outcome.row]:
                self._answers[outcome.row].clear()  # those were the mistakes of a team that knew less
            self.stale.discard(outcome.row)
            self.dated.discard(outcome.row)
            self._answers[outcome.row].append(None if outcome.score.value >= 1 else outcome.score.answer)
        self._average()
        self.model = replace(RowModel.fit(self.scores.values()), log_odds=self.model.log_odds)

    def revise(self, kept: Sequence[Evidence], touched: Iterable[str]) -> None:
        """Rows that a kept lesson changed start anew, and those that it `touched` are to be run again."""
        changed: dict[str, tuple[float, ...]] = {}
        for evidence in kept:
            changed |= {row: evidence.with_it[row] for row in (*evidence.fixed, *evidence.broken)}
        self.scores |= changed
        self._average()
        self.dated.update(self.latest if changed else ())
        self.stale.update(touched)
        for row in changed:
            self._answers[row].append(None)

    def start_over(self) -> None:
        """For another team."""
        self.scores, self.latest, self.dated, self.stale, self.shown = {}, {}, set(), set(), Counter()

    def tool_shares(self) -> dict[str, float]:
        """Each tool's share of the calls behind right answers, the most used first."""
        right = (outcome for outcome in self.latest.values() if outcome.score.value >= 1)
        calls = Counter(
            call.name for outcome in right for step in outcome.trace.steps for call in step.tool_calls
        )
        return {name: count / calls.total() for name, count in calls.most_common()}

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

    def groups(self, count: int) -> list[list[str]]:
        """Up to `count` groups of like failures. Each answer has a turn before any has a second."""
        waiting = {row: None for row in self.failures() if row not in self.stale}
        groups: list[tuple[float, list[str]]] = []
        asked: Counter[str] = Counter()
        for seed in list(waiting):
            kind = self.rows.by_row[seed].output if self.by_answer else seed
            if seed in waiting and asked[kind] < GROUPS_AN_ANSWER:
                asked[kind] += 1
                rows = self._alike(seed, waiting)
                groups.append(
                    (
                        sum(self.weights.get(row, 1.0) * 0.5 ** self.shown[row] for row in rows)
                        / asked[kind],
                        rows,
                    )
                )
                for row in rows:
                    del waiting[row]
        return [rows for _, rows in sorted(groups, key=lambda group: -group[0])[:count]]

    def matched(self, lesson: Lesson) -> list[str]:
        """The rows that its text singles out, nearest first; none unless a row behind it is among them."""
        found = [pair for pair in self.rows.nearest(lesson.text, NEIGHBOURHOOD) if pair[0].row in self.scores]
        rows = [example.row for example, similarity in found if similarity >= STANDS_OUT * found[0][1]]
        return rows if len(rows) <= len(found) / 2 and set(rows) & set(lesson.rows) else []

    def near(self, lesson: str, rows: Sequence[str], count: int, tried: Collection[str]) -> list[str]:
        """Rows where a lesson may matter: near its text or the `rows` behind it, or with their answer."""
        nearness: defaultdict[str, float] = defaultdict(float)
        for text, weight in [(lesson, 1.0), *((self.rows.by_row[row].input, 1 / len(rows)) for row in rows)]:
            found = self.rows.nearest(text, NEIGHBOURHOOD)
            for example, similarity in found:
                nearness[example.row] += weight * similarity / (found[0][1] or 1.0)
        answers = {self.rows.by_row[row].output for row in rows} if self.by_answer else set()
        for row, scores in self.scores.items():
            if self.rows.by_row[row].output in answers:
                nearness[row] += 1 - self.model.expected(scores)
        untried = (row for row in nearness if row in self.scores and row not in tried)
        return sorted(untried, key=lambda row: -nearness[row])[:count]

    def suspects(self) -> dict[str, str]:
        """Rows that a good team always gets wrong in one way, and that no lesson mends; with that answer."""
        if self.accuracy < GOOD_TEAM:
            return {}
        return {
            row: answers[0]
            for row, answers in self._answers.items()
            if len(set(answers)) == 1
            and answers[0] is not None
            and len(answers) + self.shown[row] > SAME_MISTAKES
            and self.shown[row]
            and (min(len(answers), self.shown[row]) >= SAME_MISTAKES or self._neighbours_say(row, answers[0]))
        }

    def _average(self) -> None:
        self.accuracy = fmean([*map(fmean, self.scores.values())] or [0.5])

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
