"""Whole prompts from the optimizer model: rewritten by a prompt optimizer, or shortened."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from genomes.genome import Genome
from genomes.trace import Outcome
from operators.admissibility import COORDINATOR
from operators.context import OperatorContext, Proposal, Propose
from operators.mutation.agent import with_twins
from operators.optimizers.brief import Message, read_rewrite
from operators.optimizers.protocol import Problem, PromptOptimizer
from operators.space import pick, shuffled

SHORTEN_FROM = 300  # characters
SHORTER = 0.7
RUNS, CHECKED_ROWS = 60, 24


def rewriter(optimizer: PromptOptimizer) -> Propose:
    """One iteration of the optimizer on one prompt. It chooses on train rows, and its winner races on dev."""

    async def rewrite(context: OperatorContext) -> list[Proposal]:
        parent, training = context.parent, context.training
        shared = len(parent.callers) > 1 and not context.rules.is_frozen(parent, None)
        bench = _TrainBench(context, pick([*context.free, *[None] * shared], context.rng))
        rows = shuffled(list(context.train.rows.by_row), context.rng)
        held_out = min(CHECKED_ROWS, len(rows) // 2)
        problem = Problem(
            current=bench.current,
            brief=context.brief(bench.agent, bench.current),
            bench=bench,
            rng=context.rng,
            train=rows[held_out:],
            dev=rows[:held_out] or rows,
            context=f"{parent.id}/{bench.agent}",
            allowance=training.allowance,
            ask_cost=training.ask_cost,
        )
        winners = await optimizer.improve(problem)
        lost = Proposal(None, (parent,), bench.objection, bench.agent or COORDINATOR, tried=bench.tried)
        return [bench.proposal(prompt) for prompt in winners[:1]] or [lost]

    return rewrite


def is_wordy(team: Genome) -> bool:
    return any(len(agent.prompt) >= SHORTEN_FROM for agent in team.agents)


async def shorten(context: OperatorContext) -> list[Proposal]:
    bench = _TrainBench(context, max(context.free, key=lambda node: len(context.parent.agents[node].prompt)))
    current = bench.current
    brief = replace(context.brief(bench.agent, current), guidance="", max_chars=int(SHORTER * len(current)))
    instruction = (
        f"Shorten the prompt. Keep each rule that can change an answer. {brief.reply_format(current)}"
    )
    text = read_rewrite(current, await context.training.ask(brief.request(current, instruction)))
    if text is None or len(text) > (1 + SHORTER) / 2 * len(current):
        return [
            Proposal(
                None, (context.parent,), "the optimizer's reply held no shorter prompt", str(bench.agent)
            )
        ]
    return [bench.proposal(text)]


class _TrainBench:
    """Tries prompts in one place of the parent: an agent, or for None the coordinator."""

    def __init__(self, context: OperatorContext, node: int | None) -> None:
        self._context, self._node, parent = context, node, context.parent
        self.agent = None if node is None else parent.names[node]
        self.current = parent.coordinator if node is None else parent.agents[node].prompt
        self.objection = "the optimizer found no better prompt"
        self.tried = False
        self._seen, self._asked = {self.current}, 0

    async def ask(
        self, requests: Sequence[Sequence[Message]], temperature: float | None = None
    ) -> list[str | None]:
        first, self._asked = self._asked, self._asked + len(requests)
        ask = self._context.training.ask
        return await asyncio.gather(
            *(ask(r, temperature=temperature, tag=str(n)) for n, r in enumerate(requests, first))
        )

    def admit(self, prompt: str | None) -> bool:
        if not prompt or prompt in self._seen:
            return False
        self._seen.add(prompt)
        reason = self._context.rules.violation(self._context.parent, self._team(prompt))
        self.objection = reason or self.objection
        self.tried |= not reason
        return not reason

    async def run(self, prompts: Sequence[str], rows: Sequence[str]) -> list[list[Outcome]]:
        return await asyncio.gather(
            *(self._context.training.evaluate(self._team(p), rows, "") for p in prompts)
        )

    def warn(self, warning: str) -> None:
        self.objection = warning

    def proposal(self, prompt: str) -> Proposal:
        return Proposal(self._team(prompt), (self._context.parent,), "", self.agent or COORDINATOR, prompt)

    def _team(self, prompt: str) -> Genome:
        parent = self._context.parent
        if self._node is None:
            return self._context.rules.with_coordinator(parent, prompt)
        return with_twins(parent, self._node, replace(parent.agents[self._node], prompt=prompt))
