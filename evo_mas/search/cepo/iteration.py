"""One iteration on one prompt: the bench that an optimizer works at, and the record of its proposals."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from evo_mas.budget.planner import Planner
from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.models.call import Message
from evo_mas.search.cepo.fixed_team import prompt_of
from evo_mas.search.cepo.gate import UNPAID, Gate, Incumbent, judge
from evo_mas.sync import gather
from evo_mas.tasks.rows import Row
from evo_mas.usage import Usage
from genomes.genome import PromptSet
from genomes.trace import Outcome
from operators.admissibility import COORDINATOR
from operators.optimizers.protocol import mean_score
from operators.rewriting import Ask


class Iteration:
    def __init__(
        self,
        gate: Gate,
        planner: Planner,
        ask: Ask,
        train: Sequence[Row],
        incumbent: Incumbent,
        agent: str | None,
        operator: str,
        seen: dict[str, bool],
    ) -> None:
        """`seen`: prompts proposed in this context so far, and whether each has met the incumbent."""
        self.incumbent = incumbent
        self.asking = Usage()  # work of the optimizer model
        self._gate, self._planner, self._ask = gate, planner, ask
        self._fixed, self._dev, self._agent, self._operator = gate.fixed, gate.scorer.rows, agent, operator
        self._parent, self._seen = incumbent, seen
        self._rows = {row.id: row for row in (*train, *self._dev)}
        self._outcomes: dict[str, dict[str, Outcome]] = defaultdict(dict)  # by prompt, then by row
        self._records: list[dict[str, Any]] = []
        self._open: dict[str, dict[str, Any]] = {}  # admitted, and not yet judged
        self._began, self._asked = planner.work, 0

    async def ask(
        self, requests: Sequence[Sequence[Message]], temperature: float | None = None
    ) -> list[str | None]:
        first, before = self._asked, self._planner.work
        self._asked += len(requests)
        replies = await gather(
            *(self._ask(r, temperature=temperature, tag=str(n)) for n, r in enumerate(requests, start=first))
        )
        self.asking += self._planner.work - before
        return replies

    def admit(self, prompt: str | None) -> bool:
        if prompt in self._seen or prompt == prompt_of(self._parent.prompts, self._agent):
            self._record(prompt, decision="rejected", reason="repeats an earlier prompt")
            return False
        if prompt is None or not prompt.strip():
            self._record("", decision="rejected", reason="the reply was cut off, unusable or unchanged")
            return False
        if reason := self._fixed.rules.violation(self._parent.prompts, self._edited(prompt)):
            self._record(prompt, decision="rejected", reason=reason)
            return False
        self._seen[prompt] = False
        self._open[prompt] = self._record(prompt)
        return True

    async def run(self, prompts: Sequence[str], rows: Sequence[str]) -> list[list[Outcome]]:
        await gather(*(self._run(prompt, rows) for prompt in dict.fromkeys(prompts)))
        known = [self._outcomes[prompt] for prompt in prompts]
        return [[outcomes[row] for row in rows if row in outcomes] for outcomes in known]

    def warn(self, warning: str) -> None:
        self._gate.journal.warn(warning)

    async def challenge(self, winners: Sequence[str], floor: float) -> None:
        """Winners meet the incumbent in turn. All but the first must leave `floor` runs for later."""
        unit = self._parent.evaluated.row_cost
        first = True
        for prompt in winners:
            if self._seen.get(prompt) or not (prompt in self._seen or self.admit(prompt)):
                continue
            unpaid = sum(row.id not in self._outcomes[prompt] for row in self._dev)
            if unpaid and not first and self._planner.affords(unit) - unpaid < floor:
                continue
            if unpaid <= self._planner.affords(self._usage(prompt)):
                await self._judge(prompt)
                first = False
            elif prompt in self._open:
                self._open[prompt]["reason"] = UNPAID

    async def keep_measured(self) -> None:
        """Prompts that the optimizer scored on all of dev cost nothing more to judge and to record."""
        for prompt in list(self._open):
            if all(row.id in self._outcomes[prompt] for row in self._dev):
                await self._judge(prompt)

    def close(self, unjudged: str) -> None:
        """Writes every proposal to the journal, with an equal share of the iteration's work."""
        for prompt, record in self._open.items():
            outcomes = list(self._outcomes[prompt].values())
            record.setdefault("reason", unjudged)
            record.update(decision="dropped", rows=len(outcomes))
            record.update(
                score=mean_score(outcomes) if outcomes else None, parent_score=self._paired(outcomes)
            )
        tokens = int((self._planner.work - self._began).tokens) // max(1, len(self._records))
        for record in self._records:
            self._gate.journal.proposal(**record, tokens=tokens)

    async def _judge(self, prompt: str) -> None:
        parents = (self.incumbent.evaluated.id,)
        challenger = await self._gate.measure(self._edited(prompt), self._operator, parents)
        self.incumbent, verdict = judge(self.incumbent, challenger)
        self._seen[prompt] = True
        # A winner from an earlier iteration has no record in this one yet.
        (self._open.pop(prompt, None) or self._record(prompt)).update(verdict)

    async def _run(self, prompt: str, rows: Sequence[str]) -> None:
        prompts, known = self._edited(prompt), self._outcomes[prompt]
        wanted = [self._rows[row] for row in dict.fromkeys(rows) if row not in known]
        outcomes = await self._gate.scorer.evaluate(self._fixed.team(prompts), wanted)
        known.update((outcome.row, outcome) for outcome in self._fixed.renamed(prompts, outcomes))

    def _edited(self, prompt: str) -> PromptSet:
        return self._fixed.edited(self._parent.prompts, self._agent, prompt)

    def _usage(self, prompt: str) -> Usage:
        outcomes, evaluated = list(self._outcomes[prompt].values()), self._parent.evaluated
        if not outcomes:
            return evaluated.row_cost
        return Evaluated(evaluated.team, scoring=evaluated.scoring).extended(outcomes).row_cost

    def _paired(self, outcomes: Sequence[Outcome]) -> float | None:
        """The incumbent's score on the same rows, if it has met them all."""
        met = self._outcomes[prompt_of(self._parent.prompts, self._agent)]
        known = outcomes and all(outcome.row in met for outcome in outcomes)
        return mean_score([met[outcome.row] for outcome in outcomes]) if known else None

    def _record(self, text: str | None, **fields: Any) -> dict[str, Any]:
        phase = "coordinator" if self._agent is None else "executor"
        context = {"phase": phase, "target": self._agent or COORDINATOR, "parent": self._parent.evaluated.id}
        self._records.append({"operator": self._operator, "text": text, **context, **fields})
        return self._records[-1]
