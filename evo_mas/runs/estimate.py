"""What a run would cost, worked out without a call."""

import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from evo_mas.budget.planner import (
    CHARS_A_TOKEN,
    FEWEST_PROPOSALS,
    FEWEST_ROWS,
    JOB_ROWS,
    PLATEAU,
    allowance,
    audit_rows,
    make_plan,
    times,
)
from evo_mas.config.task_file import Config, load_config
from evo_mas.errors import InputError
from evo_mas.runs.setup import prepare
from evo_mas.runtime.messages import opening
from evo_mas.runtime.system.runner import find_system
from evo_mas.search.cepo.inputs import choose_targets
from evo_mas.search.cepo.schedule import plan_turns
from evo_mas.search.context import Setup
from evo_mas.store.records import Plan
from evo_mas.usage import Usage
from genomes.genome import Candidate, Genome
from landscape.audit_statistics import detectable_gain

if TYPE_CHECKING:
    from evo_mas.runs.run import TaskSource

TOKENS_A_MESSAGE = 4
SHORT_REPLY, REASONED_REPLY = 8, 200  # tokens; the run itself measures them
JUDGE_PROMPT, VERDICT = 120, 60
IMAGE_TOKENS = 800
# Taken from simulated runs.
GROWTH, CHOSEN_GROWTH = 300, 700  # prompt tokens that the search adds to a call: on average, and by its end
PAPER_AGENTS = 3.5
PROPOSALS_A_TURN = 12  # of CEPO


@dataclass(frozen=True)
class Estimate:
    calls: int
    tokens: int
    usd: float | None  # None without prices
    proposals: int
    audit_rows: int
    detectable_gain: float  # the smallest that the audit would show four times in five
    plan: Plan
    warnings: list[str]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"plan": self.plan.model_dump()}


def estimate(task: "TaskSource") -> Estimate:
    config = load_config(task)
    setup = prepare(config, find_system(None, config))
    check_budget(setup)
    reply = SHORT_REPLY if setup.task.interface.extractor == "label" else REASONED_REPLY
    unit = team_usage(setup.starts[0], setup, reply)
    # CEPO works on the last starting team.
    worked_on = team_usage(setup.starts[-1], setup, reply) if config.search.mode == "cepo" else unit
    total = allowance(config.budget.model_dump(), config.model[0], unit)
    plan = make_plan(config.search, total, unit, len(setup.task.dev), config.model[0].slots)
    pair = unit + _grown(worked_on, CHOSEN_GROWTH, config)
    audited = audit_rows(total, pair, len(setup.task.audit))
    fixed = unit * plan.dev_rows + pair * audited
    paper = config.search.protocol == "paper" and config.search.mode == "coevolve"
    child = _grown(worked_on, GROWTH, config) * (
        PAPER_AGENTS * plan.dev_rows if paper else min(JOB_ROWS, 2 * plan.dev_rows)
    )
    proposals = min(_most_proposals(setup, plan), times(total - fixed, child))
    proposals = 2 * PLATEAU if math.isinf(proposals) else proposals
    spend = fixed + child * proposals
    warnings = []
    if proposals < FEWEST_PROPOSALS:
        warnings.append("This buys too few proposals for the search to mean much.")
    if config.budget.minutes:
        warnings.append("The time limit is left out of this estimate, and may end the run sooner.")
    return Estimate(
        calls=round(spend.calls),
        tokens=round(spend.tokens),
        usd=spend.usd if config.model[0].prices or spend.usd else None,
        proposals=int(proposals),
        audit_rows=audited,
        detectable_gain=detectable_gain(max(2, audited)),
        plan=plan,
        warnings=warnings,
    )


def _grown(unit: Usage, tokens: int, config: Config) -> Usage:
    return unit + Usage(0, tokens, config.model[0].usd(tokens, 0)) * unit.calls


def _most_proposals(setup: Setup, plan: Plan) -> float:
    """What the search makes if the budget does not stop it."""
    cepo = setup.config.cepo
    if setup.config.search.mode == "cepo":
        targets = choose_targets(cepo, setup.starts[-1], setup.rules)
        return PROPOSALS_A_TURN * len(plan_turns(cepo, targets, cepo.coordinator))
    return math.inf if plan.generations is None else plan.initial + plan.brood * plan.generations


def check_budget(setup: Setup) -> None:
    """Refuse a budget that cannot pay for the baseline and an audit even if every reply is short."""
    config, task = setup.config, setup.task
    budget = config.budget.model_dump()
    if not any(budget.values()) and any(model.paid for model in config.model):
        raise InputError("a paid endpoint needs a [budget]: give tokens, calls, usd or minutes")
    rewrite = config.optimizer.usd(0, config.optimizer.decoding.max_tokens)
    if config.budget.usd and rewrite > config.budget.usd / 2:
        raise InputError(
            f"budget.usd = {config.budget.usd} is too small: one optimizer reply may cost ${rewrite:.2g}. "
            "Raise it, or lower max_tokens in [optimizer]"
        )
    unit = team_usage(setup.starts[0], setup, SHORT_REPLY)
    least = unit * (min(FEWEST_ROWS, len(task.dev)) + 2 * min(FEWEST_ROWS, len(task.audit)))
    total = allowance(budget, config.model[0], unit)
    for name, limit in budget.items():
        if limit and name != "minutes" and (short := getattr(least, name) - getattr(total, name)) > 0:
            needed = (limit + short) * 1.03
            amount = f"{needed:.2g}" if name == "usd" else f"{math.ceil(needed):,}"
            raise InputError(
                f"budget.{name} = {limit:,} is too small for the baseline and the audit, which need "
                f"at least {amount}; a search needs several times that"
            )


def team_usage(team: Candidate, setup: Setup, reply_tokens: int) -> Usage:
    """What one row would cost, judged by the length of the texts."""
    task, model = setup.task, setup.config.model[0]
    rows = task.dev[:200]
    question = sum(
        len(row.question.text()) / CHARS_A_TOKEN + IMAGE_TOKENS * len(row.question.pictures()) for row in rows
    ) / len(rows)
    if isinstance(team, Genome):
        texts = [m["content"] for node in team.callers for m in opening(team, node, task.interface)]
        calls, handovers = len(team.callers), len(team.edges)
    else:
        texts = [team.coordinator + prompt for _, prompt in team.prompts]
        calls, handovers = len(texts), len(texts) - 1
    written = min(reply_tokens, model.decoding.max_tokens)
    read = sum(len(text) / CHARS_A_TOKEN + TOKENS_A_MESSAGE for text in texts)
    read += calls * (question + TOKENS_A_MESSAGE) + handovers * written
    usage = Usage(calls, read + calls * written, model.usd(read, calls * written))
    if setup.config.task.metric != "judge":
        return usage
    judged = JUDGE_PROMPT + question + 2 * written  # the reply and the reference
    return usage + Usage(1, judged + VERDICT, setup.config.judge.usd(judged, VERDICT))
