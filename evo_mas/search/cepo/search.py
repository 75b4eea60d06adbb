"""CEPO (Kim et al., 2026): optimize the coordinator, then the executors, on a fixed topology."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from evo_mas.budget.planner import Planner
from evo_mas.errors import BudgetSpent, InputError
from evo_mas.evaluation.dev import DevScorer
from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.search.cepo.fixed_team import FixedTeam, prompt_of
from evo_mas.search.cepo.gate import UNPAID, Gate, Incumbent, judge
from evo_mas.search.cepo.inputs import choose_targets, load_coordinator, load_guidance, load_optimizer
from evo_mas.search.cepo.iteration import Iteration
from evo_mas.search.cepo.schedule import plan_visits, thin
from evo_mas.search.cepo.shares import Shares
from evo_mas.search.context import SearchContext
from evo_mas.search.journal import Journal
from evo_mas.search.leaderboard import Leaderboard
from evo_mas.search.optimizer_model import OptimizerModel
from genomes.genome import Candidate, PromptSet, content_id
from operators.optimizers.brief import Brief, read_rewrite
from operators.optimizers.protocol import Problem

DRAFT = (
    "Write a fuller version of this prompt. Tell every agent what the team is for, who is in it, "
    "and what each hands to the next."
)


async def cepo_search(
    start: Candidate,
    context: SearchContext,
    planner: Planner,
    scorer: DevScorer,
    model: OptimizerModel,
    leaderboard: Leaderboard,
    journal: Journal,
) -> Evaluated[Candidate]:
    """The final incumbent."""
    gate = Gate(FixedTeam(start, context.rules), scorer, leaderboard, journal)
    cepo = _Cepo(await gate.measure(gate.fixed.initial, "start", ()), context, planner, gate, model)
    if isinstance(start, PromptSet):
        _warn_of_system(journal, cepo.best.evaluated)
    await cepo.run()
    return cepo.best.evaluated


def _warn_of_system(journal: Journal, start: Evaluated[Candidate]) -> None:
    # A reply that the cap cut short is handed to the system like any other.
    failures = sorted((kind, count) for kind, count in start.failures.items() if kind != "truncated")
    if failures:
        kinds = ", ".join(f"{kind} ({count})" for kind, count in failures)
        journal.warn(f"Your system had failures on its {start.rows} dev rows: {kinds}.")
    if not start.usage.calls:
        journal.warn("Your system reports no model calls, so the budget cannot see what it spends.")


class _Cepo:
    def __init__(
        self, start: Incumbent, context: SearchContext, planner: Planner, gate: Gate, model: OptimizerModel
    ) -> None:
        self.best = start
        self._context, self._planner, self._gate, self._model = context, planner, gate, model
        self._fixed, self._dev, self._journal = gate.fixed, gate.scorer.rows, gate.journal
        self._settings = context.config.cepo
        self._name, self._optimizer = load_optimizer(context.config)
        self._guidance = load_guidance(context.config)
        self._shares = Shares(planner, len(self._dev), context.config.optimizer)
        self._draft = ""  # where the coordinator's search begins while the incumbent has none
        self._seen: dict[str, dict[str, bool]] = defaultdict(dict)
        # Under the fixed-initial context: the team that executors start from, and the best of each.
        self._fork = start
        self._branches: dict[str, Incumbent] = {}

    async def run(self) -> None:
        rules, start = self._fixed.rules, self._fixed.initial
        coordinate = self._settings.coordinator and bool(start.prompts) and not rules.is_frozen(start, None)
        targets = choose_targets(self._settings, self.best.evaluated.team, self._context.rules)
        planned = visits = plan_visits(self._settings, targets, coordinate)
        if coordinate:
            await self._first_coordinator(len({visit.agent for visit in visits}))
        taken, before = 0, self.best
        while affordable := thin(visits, self._shares.visits(self.best, self._merge_rows(targets))):
            visit, taken = affordable[0], taken + 1
            visits = visits[visits.index(visit) + 1 :]
            if visit.agent is None:
                await self._merge()
            await self._iterate(visit.agent, len(affordable), self._merge_rows(targets))
            if not visits and self._settings.open_ended and self.best.beats(before):
                visits, before = planned, self.best
        await self._merge()
        self._report(taken, len(planned))

    async def _first_coordinator(self, phases: int) -> None:
        """Even a first coordinator has to beat the team without it; the optimizer starts from it anyway."""
        reused = load_coordinator(self._context.config)
        visits = self._shares.visits(self.best)
        if not visits or (self.best.prompts.coordinator and not reused):
            return
        unjudged = "the budget was kept for the iterations, which start from it"
        with self._iteration(
            self.best, None, f"{'reused' if reused else 'first'} coordinator", unjudged
        ) as iteration:
            draft = reused or await self._generate(iteration)
            if iteration.admit(draft):
                self._draft = draft
                await iteration.challenge([draft] if visits > phases else [], 0.0)
        self._gate.leaderboard.close_generation(phase="coordinator")

    async def _generate(self, iteration: Iteration) -> str:
        """Shown an empty prompt, a weak model echoes the empty tags, so it gets a plain one to fill out."""
        plain = f"You are one agent in a team. Its agents, in order: {', '.join(self._fixed.names)}."
        brief, roster = self._brief(None, plain), self._fixed.roster(self.best.prompts)
        (reply,) = await iteration.ask([brief.request(plain, roster, f"{DRAFT} {brief.reply_format(plain)}")])
        return read_rewrite(plain, reply) or plain

    async def _iterate(self, agent: str | None, visits_left: int, kept_rows: int) -> None:
        incumbent = self.best
        if agent is not None and self._settings.context == "initial":
            self._fork = self._fork if self._branches else self.best
            incumbent = self._branches.setdefault(agent, self._fork)
        share = self._shares.share(incumbent, visits_left, kept_rows)
        before = self._planner.affords(incumbent.evaluated.row_cost)
        unjudged = f"not chosen by {self._name} to meet the incumbent"
        with self._iteration(incumbent, agent, self._name, unjudged) as iteration:
            winners = await self._optimizer.improve(self._problem(iteration, agent, share))
            if isinstance(winners, str) or not all(isinstance(winner, str) for winner in winners):
                raise InputError(f"{self._name}.improve must return a list of prompts")
            await iteration.challenge(winners, before - share if math.isfinite(share) else 0.0)
            await iteration.keep_measured()
        if agent in self._branches:
            self._branches[agent] = iteration.incumbent
        self._gate.leaderboard.close_generation(phase="coordinator" if agent is None else "executor")

    async def _merge(self) -> None:
        """Executors that improved apart may fail together, so their union faces the same rule."""
        changed = {agent: branch for agent, branch in self._branches.items() if branch is not self._fork}
        self._branches = {}
        if len(changed) < 2:
            return
        merged = self._fork.prompts
        for agent, branch in changed.items():
            merged = self._fixed.edited(merged, agent, prompt_of(branch.prompts, agent))
        record = {"operator": "merge", "phase": "merge", "target": ", ".join(changed)}
        if self._planner.affords(self.best.evaluated.row_cost) < len(self._dev):
            self._journal.proposal(
                **record, parent=self.best.evaluated.id, decision="rejected", reason=UNPAID
            )
        else:
            began, parents = self._planner.work, tuple(branch.evaluated.id for branch in changed.values())
            self.best, verdict = judge(self.best, await self._gate.measure(merged, "merge", parents))
            self._journal.proposal(**record, **verdict, tokens=int((self._planner.work - began).tokens))
        self._gate.leaderboard.close_generation(phase="merge")

    @contextmanager
    def _iteration(
        self, incumbent: Incumbent, agent: str | None, operator: str, unjudged: str
    ) -> Iterator[Iteration]:
        seen = self._seen[_place(incumbent.prompts, agent)]
        ask = self._model.asker(f"cepo {self._journal.generation}")
        iteration = Iteration(
            self._gate, self._planner, ask, self._context.task.train, incumbent, agent, operator, seen
        )
        try:
            yield iteration
        except BudgetSpent:
            iteration.close("the budget ran out before it was judged")
            raise
        iteration.close(unjudged)
        self._shares.learn(iteration.asking)
        if iteration.incumbent.beats(self.best):
            self.best = iteration.incumbent
        if iteration.incumbent.prompts.coordinator != incumbent.prompts.coordinator:
            self._draft = ""

    def _problem(self, iteration: Iteration, agent: str | None, share: float) -> Problem:
        fixed, incumbent = self._fixed, iteration.incumbent
        current = (self._draft if agent is None else "") or prompt_of(incumbent.prompts, agent)
        return Problem(
            current=current,
            brief=self._brief(agent, current),
            bench=iteration,
            rng=self._context.rng("cepo", self._journal.generation),
            train=[row.id for row in self._context.task.train],
            dev=[row.id for row in self._dev],
            context=_place(incumbent.prompts, agent),
            setting=fixed.setting(incumbent.prompts, agent),
            predecessors=fixed.predecessors(agent),
            successors=fixed.successors(agent),
            allowance=self._shares.for_optimizer(share),
            ask_cost=self._shares.ask_cost(incumbent),
        )

    def _brief(self, agent: str | None, current: str) -> Brief:
        rules, description = self._fixed.rules, self._context.task.interface.description
        guidance = self._guidance["coordinator" if agent is None else "executor"]
        return Brief(
            description, agent, guidance, rules.limit(agent), rules.kept(current), self._settings.show_images
        )

    def _merge_rows(self, targets: list[str]) -> int:
        return len(self._dev) if self._settings.context == "initial" and len(targets) > 1 else 0

    def _report(self, taken: int, planned: int) -> None:
        journal = self._journal
        more = f"CEPO took {taken} iterations: its {planned}, and more while it gained."
        journal.run.reason = more if taken > planned else f"CEPO took {taken} of its {planned} iterations."
        if taken < planned:
            journal.warn(f"The budget paid for {taken} of CEPO's {planned} iterations.")


def _place(prompts: PromptSet, agent: str | None) -> str:
    """Names a prompt's place and all that is held fixed around it."""
    others = [(name, prompt) for name, prompt in prompts.prompts if name != agent]
    return content_id([agent, others, agent and prompts.coordinator])
