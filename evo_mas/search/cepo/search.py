"""CEPO (Kim et al., 2026): optimize the coordinator, then the executors, on a fixed topology."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from evo_mas.errors import BudgetSpent, InputError
from evo_mas.evaluation.evaluated import Evaluated
from evo_mas.search.cepo.fixed_team import Lineup, prompt_of
from evo_mas.search.cepo.gate import Incumbent, judge, measure
from evo_mas.search.cepo.inputs import choose_targets, load_coordinator, load_guidance, load_optimizer
from evo_mas.search.cepo.iteration import Trial
from evo_mas.search.cepo.pacing import Pacing
from evo_mas.search.cepo.schedule import plan_turns, thin
from evo_mas.search.context import Session
from genomes.genome import Candidate, PromptSet, content_id
from operators.optimizers.brief import Brief, read_rewrite
from operators.optimizers.protocol import Problem

DRAFT = (
    "Write a fuller version of this prompt. Tell every agent what the team is for, who is in it, "
    "and what each hands to the next."
)


async def cepo_search(session: Session, start: Candidate) -> Evaluated[Candidate]:
    """The final incumbent. Teams, proposals and iterations are recorded through the session."""
    lineup = Lineup(start, session.rules)
    climb = _Climb(session, lineup, await measure(session, lineup, lineup.initial, "start", ()))
    if isinstance(start, PromptSet):
        _warn_of_system(session, climb.best.standing)
    await climb.run()
    return climb.best.standing


def _warn_of_system(session: Session, start: Evaluated[Candidate]) -> None:
    # A reply that the cap cut short is handed to the system like any other.
    failures = sorted((kind, count) for kind, count in start.failures.items() if kind != "truncated")
    if failures:
        kinds = ", ".join(f"{kind} ({count})" for kind, count in failures)
        session.journal.warn(f"Your system had failures on its {start.rows} dev rows: {kinds}.")
    if not start.usage.calls:
        session.journal.warn("Your system reports no model calls, so the budget cannot see what it spends.")


class _Climb:
    def __init__(self, session: Session, lineup: Lineup, start: Incumbent) -> None:
        self.best = start
        self._session, self._lineup, self._settings = session, lineup, session.config.cepo
        self._name, self._optimizer = load_optimizer(session.config)
        self._guidance = load_guidance(session.config)
        self._pacing = Pacing(session)
        self._draft = ""  # where the coordinator's search begins while the incumbent has none
        self._seen: dict[str, dict[str, bool]] = defaultdict(dict)
        # Under the fixed-initial context: the team that executors start from, and the best of each.
        self._fork = start
        self._branches: dict[str, Incumbent] = {}

    async def run(self) -> None:
        rules, start = self._lineup.rules, self._lineup.initial
        coordinate = self._settings.coordinator and not rules.is_frozen(start, None)
        targets = choose_targets(self._settings, self.best.standing.team, self._session.rules)
        planned = turns = plan_turns(self._settings, targets, coordinate)
        if coordinate:
            await self._first_coordinator(len({turn.agent for turn in turns}))
        taken = 0
        while affordable := thin(turns, self._pacing.turns(self.best, self._merge_rows(targets))):
            turn, taken = affordable[0], taken + 1
            turns = turns[turns.index(turn) + 1 :]
            if turn.agent is None:
                await self._merge()
            await self._iterate(turn.agent, len(affordable), self._merge_rows(targets))
        await self._merge()
        self._report(taken, len(planned))

    async def _first_coordinator(self, phases: int) -> None:
        """Even a first coordinator has to beat the team without it; the optimizer starts from it anyway."""
        reused = load_coordinator(self._session.config)
        turns = self._pacing.turns(self.best)
        if not turns or (self.best.prompts.coordinator and not reused):
            return
        unjudged = "the budget was kept for the iterations, which start from it"
        with self._trial(
            self.best, None, f"{'reused' if reused else 'first'} coordinator", unjudged
        ) as trial:
            draft = reused or await self._generate(trial)
            if trial.admit(draft):
                self._draft = draft
                await trial.gate([draft] if turns > phases else [], 0.0)
        self._session.record_generation(phase="coordinator")

    async def _generate(self, trial: Trial) -> str:
        """Shown an empty prompt, a weak model echoes the empty tags, so it gets a plain one to fill out."""
        plain = f"You are one agent in a team. Its agents, in order: {', '.join(self._lineup.names)}."
        brief, roster = self._brief(None, plain), self._lineup.roster(self.best.prompts)
        (reply,) = await trial.ask([brief.request(plain, roster, f"{DRAFT} {brief.reply_format(plain)}")])
        return read_rewrite(plain, reply) or plain

    async def _iterate(self, agent: str | None, turns_left: int, kept_rows: int) -> None:
        incumbent = self.best
        if agent is not None and self._settings.context == "initial":
            self._fork = self._fork if self._branches else self.best
            incumbent = self._branches.setdefault(agent, self._fork)
        share = self._pacing.share(incumbent, turns_left, kept_rows)
        before = self._session.affords(incumbent.standing.row_cost)
        unjudged = f"not chosen by {self._name} to meet the incumbent"
        with self._trial(incumbent, agent, self._name, unjudged) as trial:
            winners = await self._optimizer.improve(self._problem(trial, agent, share))
            if isinstance(winners, str) or not all(isinstance(winner, str) for winner in winners):
                raise InputError(f"{self._name}.improve must return a list of prompts")
            await trial.gate(winners, before - share if math.isfinite(share) else 0.0)
            await trial.keep_measured()
        if agent in self._branches:
            self._branches[agent] = trial.incumbent
        self._session.record_generation(phase="coordinator" if agent is None else "executor")

    async def _merge(self) -> None:
        """Executors that improved apart may fail together, so their union faces the same rule."""
        changed = {agent: branch for agent, branch in self._branches.items() if branch is not self._fork}
        self._branches = {}
        if len(changed) < 2:
            return
        session, merged = self._session, self._fork.prompts
        for agent, branch in changed.items():
            merged = self._lineup.edited(merged, agent, prompt_of(branch.prompts, agent))
        record = {"operator": "merge", "phase": "merge", "target": ", ".join(changed)}
        if session.affords(self.best.standing.row_cost) < len(session.dev):
            reason = "the budget could not pay for it to meet the incumbent"
            session.journal.proposal(
                **record, parent=self.best.standing.id, decision="rejected", reason=reason
            )
        else:
            began, parents = session.work, tuple(branch.standing.id for branch in changed.values())
            self.best, verdict = judge(
                self.best, await measure(session, self._lineup, merged, "merge", parents)
            )
            session.journal.proposal(**record, **verdict, tokens=int((session.work - began).tokens))
        session.record_generation(phase="merge")

    @contextmanager
    def _trial(
        self, incumbent: Incumbent, agent: str | None, operator: str, unjudged: str
    ) -> Iterator[Trial]:
        seen = self._seen[_context(incumbent.prompts, agent)]
        trial = Trial(self._session, self._lineup, incumbent, agent, operator, seen)
        try:
            yield trial
        except BudgetSpent:
            trial.close("the budget ran out before it was judged")
            raise
        trial.close(unjudged)
        self._pacing.learn(trial.asking)
        if trial.incumbent.beats(self.best):
            self.best = trial.incumbent
        if trial.incumbent.prompts.coordinator != incumbent.prompts.coordinator:
            self._draft = ""

    def _problem(self, trial: Trial, agent: str | None, share: float) -> Problem:
        session, lineup, incumbent = self._session, self._lineup, trial.incumbent
        current = (self._draft if agent is None else "") or prompt_of(incumbent.prompts, agent)
        return Problem(
            current=current,
            brief=self._brief(agent, current),
            bench=trial,
            rng=session.rng("cepo", session.journal.generation),
            train=[row.id for row in session.task.train],
            dev=[row.id for row in session.dev],
            context=_context(incumbent.prompts, agent),
            setting=lineup.setting(incumbent.prompts, agent),
            predecessors=lineup.predecessors(agent),
            successors=lineup.successors(agent),
            allowance=self._pacing.for_optimizer(share),
            ask_cost=self._pacing.ask_cost(incumbent),
        )

    def _brief(self, agent: str | None, current: str) -> Brief:
        rules, description = self._lineup.rules, self._session.task.interface.description
        guidance = self._guidance["coordinator" if agent is None else "executor"]
        return Brief(
            description, agent, guidance, rules.limit(agent), rules.kept(current), self._settings.show_images
        )

    def _merge_rows(self, targets: list[str]) -> int:
        return len(self._session.dev) if self._settings.context == "initial" and len(targets) > 1 else 0

    def _report(self, taken: int, planned: int) -> None:
        journal = self._session.journal
        journal.run.reason = f"CEPO took {taken} of its {planned} iterations."
        if taken < planned:
            journal.warn(f"The budget paid for {taken} of CEPO's {planned} iterations.")


def _context(prompts: PromptSet, agent: str | None) -> str:
    """Names a prompt's place and all that is held fixed around it."""
    others = [(name, prompt) for name, prompt in prompts.prompts if name != agent]
    return content_id([agent, others, agent and prompts.coordinator])
