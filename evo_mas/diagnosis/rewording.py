"""Other prompts for an agent: the optimizer model's where they are usable, and stock ones where not."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from evo_mas.errors import BudgetSpent
from evo_mas.models.call import Message
from evo_mas.search.cepo.inputs import load_guidance
from evo_mas.search.context import SearchContext
from evo_mas.search.optimizer_model import OptimizerModel
from evo_mas.sync import gather
from genomes.genome import Candidate
from genomes.trace import Outcome
from operators.optimizers.brief import Brief, read_rewrite
from operators.optimizers.cases import show_cases
from operators.prompts import executors, with_executors

CASES = 3  # failures shown for one rewrite
ANGLES = (
    "Rewrite the prompt so that it lays out a method to follow.",
    "Rewrite the prompt so that it defines what a right answer is, and warns of the likely mistakes.",
    "Rewrite the prompt as an expert in this task would brief a new colleague.",
    "Rewrite the prompt so that it gives the working a fixed structure.",
)
_ADDITIONS = (
    "Think step by step before you answer.",
    "Check your answer against the input, and correct it if it does not fit.",
    "Answer directly and briefly.",
    "First list the facts that decide the answer, then give it.",
    "Work as a careful expert in this task would.",
    "Consider the two likeliest answers, and give the one with more support.",
    "Start with a short plan, then follow it.",
)
_STOCK = ["\n".join(lines) for count in (1, 2, 3) for lines in combinations(_ADDITIONS, count)]


@dataclass(frozen=True)
class PromptSlot:
    """The place of one alternative prompt for one agent."""

    team: Candidate
    agent: str
    number: int

    @property
    def current(self) -> str:
        return executors(self.team)[self.agent]

    def filled(self, prompt: str) -> Candidate:
        return with_executors(self.team, {self.agent: prompt})[0]


def stock_prompt(slot: PromptSlot) -> str:
    return f"{slot.current}\n{_STOCK[slot.number]}".strip()


class Rewriter:
    def __init__(self, context: SearchContext, model: OptimizerModel, failures: Sequence[Outcome]) -> None:
        """`failures` are the baseline's, on train rows."""
        self._context, self._asker, self._failures = context, model.asker("diagnose"), failures
        self._guidance = load_guidance(context.config)["executor"]
        self.asked = self.usable = 0

    async def rewrite(self, slots: Sequence[PromptSlot]) -> dict[PromptSlot, str]:
        """The rewrites that are admissible and new."""
        written: dict[PromptSlot, str] = {}
        seen = {slot.filled(stock_prompt(slot)).id for slot in slots}
        for slot, prompt in zip(slots, await gather(*map(self._rewrite, slots)), strict=True):
            team = slot.filled(prompt or slot.current)
            if prompt and team.id not in seen and not self._context.rules.violation(slot.team, team):
                seen.add(team.id)
                written[slot] = prompt
        self.asked, self.usable = len(slots), len(written)
        return written

    async def _rewrite(self, slot: PromptSlot) -> str | None:
        """Every other rewrite learns from failures, while there are any to show."""
        rules, description = self._context.rules, self._context.task.interface.description
        limit, keep = rules.limit(slot.agent), rules.kept(slot.current)
        tag, turn = str(slot.number), slot.number // 2
        cases = self._failures[turn * CASES : (turn + 1) * CASES]
        if slot.number % 2 and cases and slot.team == self._context.starts[0]:
            shown, instruction = show_cases(cases, slot.agent), "Edit the prompt to fix these failures."
        else:
            shown, instruction = "", ANGLES[(turn + slot.number % 2 * len(ANGLES) // 2) % len(ANGLES)]
        brief = Brief(description, slot.agent, self._guidance, limit, keep)
        request = brief.request(slot.current, shown, f"{instruction} {brief.reply_format(slot.current)}")
        return read_rewrite(slot.current, await self._ask(request, tag=tag))

    async def _ask(
        self, messages: Sequence[Message], *, temperature: float | None = None, tag: str = ""
    ) -> str | None:
        try:
            return await self._asker(messages, temperature=temperature, tag=tag)
        except BudgetSpent:  # an optimizer's reply may not fit where the team's still do
            return None
