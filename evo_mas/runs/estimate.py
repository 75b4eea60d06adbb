"""What a run would cost, worked out without a call."""

import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from evo_mas.budget.estimates import REASONED_REPLY, SHORT_REPLY, longest_reply, team_usage, usual_reply
from evo_mas.budget.limits import UNITS, allowance, require_budget, times
from evo_mas.budget.planner import (
    FEWEST_PROPOSALS,
    FEWEST_ROWS,
    PAPER_CHILDREN,
    PLATEAU,
    audit_rows,
    make_plan,
)
from evo_mas.config.task_file import Config, load_config
from evo_mas.errors import InputError
from evo_mas.runs.setup import prepare
from evo_mas.runtime.system.runner import find_system
from evo_mas.search.cepo.inputs import choose_targets
from evo_mas.search.cepo.schedule import plan_visits
from evo_mas.search.context import SearchContext
from evo_mas.store.records import Plan
from evo_mas.usage import Usage
from landscape.audit_statistics import detectable_gain

if TYPE_CHECKING:
    from evo_mas.runs.run import TaskSource

# Taken from simulated runs.
GROWTH, MOST_GROWTH = 300, 1500  # prompt tokens that the search adds to a call, on average
PLATEAUS, MOST_PLATEAUS = 2, 6  # how long a search without a limit goes on
REWRITE_PROMPT = 1000
CHEAPER_CALLS = 1.5  # the search also finds teams whose calls cost less than the baseline's
PAPER_AGENTS = 3.5
CHILD_ROWS = {"coevolve": 25, "cepo": 100}  # that a proposal meets, on average
PROPOSALS_A_VISIT = 12  # of CEPO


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
    low: Usage  # with replies of a few words, and prompts that do not grow
    high: Usage  # with every reply as long as it may be; never over the budget
    longest_reply: int  # tokens

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"plan": self.plan.model_dump()}

    def sentences(self) -> list[str]:
        def amounts(usage: Usage) -> str:
            money = "" if self.usd is None else f" (${usage.usd:,.2f})"
            return f"{usage.calls:,.0f} calls and {usage.tokens:,.0f} tokens{money}"

        unpriced = " No prices are given." if self.usd is None else ""
        return [
            f"About {amounts(Usage(self.calls, self.tokens, self.usd or 0.0))}.{unpriced}",
            f"The range is {amounts(self.low)} to {amounts(self.high)}. Its top allows for replies of "
            f"{self.longest_reply:,} tokens; [budget] and max_tokens lower it, and only [budget] is a limit.",
            f"Proposals: about {self.proposals:,}, judged on up to {self.plan.dev_rows} dev rows.",
            f"An audit on {self.audit_rows:,} rows can detect a gain of about "
            f"{100 * self.detectable_gain:.0f} points or more.",
        ]


class _Scenario(NamedTuple):
    spend: Usage
    proposals: float
    audit_rows: int
    plan: Plan


def estimate(task: "TaskSource") -> Estimate:
    config = load_config(task)
    context = prepare(config, find_system(None, config))
    check_budget(context)
    context.tools.close()
    longest = longest_reply(config.model[0])
    spend, proposals, audited, plan = _scenario(context, usual_reply(context.task), GROWTH, PLATEAUS)
    low = _scenario(context, SHORT_REPLY, 0, 1).spend
    high = _scenario(context, longest, MOST_GROWTH, MOST_PLATEAUS).spend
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
        low=Usage(*(min(getattr(low, unit), getattr(spend, unit)) for unit in UNITS)),
        high=_bound(config, *(max(getattr(one, unit) for one in (low, spend, high)) for unit in UNITS)),
        longest_reply=longest,
    )


def _bound(config: Config, calls: float, tokens: float, usd: float) -> Usage:
    """Within the budget. A budget of tokens may all go to the dearest model's dearest kind."""
    budget = config.budget
    calls *= CHEAPER_CALLS if budget.tokens or budget.usd else 1
    calls, tokens = min(calls, budget.calls or math.inf), min(tokens, budget.tokens or math.inf)
    dearest = max(max(model.usd(tokens, 0), model.usd(0, tokens)) for model in config.models.values())
    return Usage(calls, tokens, min(dearest if budget.tokens else usd, budget.usd or math.inf))


def _scenario(context: SearchContext, reply: int, growth: int, plateaus: float) -> _Scenario:
    """With replies of `reply` tokens, and `growth` tokens that the search adds to a call on average."""
    config = context.config
    unit = team_usage(context.starts[0], config, context.task, reply)
    # CEPO works on the last starting team.
    worked_on = (
        team_usage(context.starts[-1], config, context.task, reply) if config.search.mode == "cepo" else unit
    )
    total = allowance(config.budget.model_dump(), config.model[0], unit)
    plan = make_plan(config.search, total, unit, len(context.task.dev))
    pair = unit + _grown(worked_on, 2 * growth, config)
    audited = audit_rows(total, pair, len(context.task.audit))
    fixed = unit * plan.dev_rows + pair * audited
    rewrite = min(max(reply, REASONED_REPLY), longest_reply(config.optimizer))
    paper = config.search.protocol == "paper" and config.search.mode == "coevolve"
    child = _grown(worked_on, growth, config) * (
        PAPER_AGENTS * plan.dev_rows if paper else min(CHILD_ROWS[config.search.mode], 2 * plan.dev_rows)
    )
    child += Usage(1, REWRITE_PROMPT + rewrite, config.optimizer.usd(REWRITE_PROMPT, rewrite))
    proposals = min(_most_proposals(context, plan), times(total - fixed, child))
    proposals = plateaus * PLATEAU if math.isinf(proposals) else proposals
    return _Scenario(fixed + child * proposals, proposals, audited, plan)


def _grown(unit: Usage, tokens: int, config: Config) -> Usage:
    return unit + Usage(0, tokens, config.model[0].usd(tokens, 0)) * unit.calls


def _most_proposals(context: SearchContext, plan: Plan) -> float:
    """What the search makes if the budget does not stop it."""
    cepo = context.config.cepo
    if context.config.search.mode == "cepo":
        targets = choose_targets(cepo, context.starts[-1], context.rules)
        return PROPOSALS_A_VISIT * len(plan_visits(cepo, targets, cepo.coordinator))
    return math.inf if plan.generations is None else plan.initial + PAPER_CHILDREN * plan.generations


def check_budget(context: SearchContext) -> None:
    """Refuse a budget that cannot pay for the baseline and an audit even if every reply is short."""
    config, task = context.config, context.task
    budget = config.budget.model_dump()
    require_budget(config.budget, *config.model)
    rewrite = config.optimizer.usd(0, config.optimizer.output_cap)
    if config.budget.usd and rewrite > config.budget.usd / 2:
        raise InputError(
            f"budget.usd = {config.budget.usd} is too small: one optimizer reply may cost ${rewrite:.2g}. "
            "Raise it, or lower max_tokens in [optimizer]"
        )
    unit = team_usage(context.starts[0], config, context.task, SHORT_REPLY)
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
