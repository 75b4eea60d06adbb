"""Sizes a search to its budget."""

import math
from collections.abc import Mapping

from evo_mas.config.models import ModelSettings
from evo_mas.config.search import SearchSettings
from evo_mas.store.records import Plan
from evo_mas.usage import Usage

PAPER_INITIAL, PAPER_ELITES, PAPER_GENERATIONS = 16, 8, 21
FEWEST_ROWS = 30  # of dev and of audit, where the data has them
RESCORED = 2  # finalists that get a fresh sample before the choice
AUDIT_SHARE = 0.2
CHARS_A_TOKEN = 4
SLACK = 0.02  # planned to go unused, so that the hard cap rarely acts
DEV_PASSES = 40  # dev is cut until the budget buys this many passes of the baseline over it
JOB_ROWS = 100  # a child costs about this many of the baseline's rows, from proposal to verdict
JOBS_IN_TURN = 20  # a search has at least this many children one after another
USUAL_CONCURRENCY = 32  # a user who allows more gives up some of those turns for speed
CALLS_GO_FURTHER = 2.5
CALLS_A_JOB = 3  # what a child keeps in flight, on average
FEWEST_PROPOSALS = 5  # a search with fewer means little
PLATEAU = 150  # proposals without a gain, after which more are unlikely to pay


def allowance(budget: Mapping[str, float | None], model: ModelSettings, unit: Usage) -> Usage:
    """What the run plans by. The cap reserves a whole reply for each call, so the last needs room."""
    calls, tokens, usd = (budget.get(name) or math.inf for name in ("calls", "tokens", "usd"))
    room = model.decoding.max_tokens + 4 * unit.tokens
    price = max(model.prices.input, model.prices.output) / 1e6 if model.prices else 0.0
    return Usage(calls, tokens, usd) * (1 - SLACK) - Usage(0, room, room * price)


def times(available: Usage, unit: Usage) -> float:
    """How often `unit` fits into `available`."""
    pairs = ((available.calls, unit.calls), (available.tokens, unit.tokens), (available.usd, unit.usd))
    return max(0.0, min((have / each for have, each in pairs if each > 0), default=math.inf))


def audit_rows(total: Usage, row_cost: Usage, available: int) -> int:
    """Audit rows to set money aside for, at `row_cost` for all finalists together."""
    affordable = times(total, row_cost)
    return int(min(available, max(AUDIT_SHARE * affordable, min(FEWEST_ROWS, affordable / 2))))


def make_plan(settings: SearchSettings, total: Usage, unit: Usage, dev: int, concurrency: int) -> Plan:
    """`unit` is what the baseline uses on one row."""
    rows = times(total, unit)
    if settings.protocol == "paper":
        dev = int(max(1, min(dev, rows / 4)))
        return Plan(
            dev_rows=dev,
            first_rows=dev,
            block=dev,
            initial=PAPER_INITIAL,
            elites=PAPER_ELITES,
            brood=PAPER_ELITES,
            width=PAPER_ELITES,
            generations=PAPER_GENERATIONS if settings.generations is None else settings.generations,
        )
    dev = int(max(1, min(dev, max(rows / DEV_PASSES, min(FEWEST_ROWS, rows / 4)))))
    # Teams grow far more in tokens than in calls, so a budget of calls goes further than it looks.
    reach = rows * (CALLS_GO_FURTHER if rows == times(total, Usage(unit.calls)) else 1)
    jobs = reach / JOB_ROWS
    # A child can only build on those judged before it began, so a short search runs few at once.
    in_turn = _clip(JOBS_IN_TURN * USUAL_CONCURRENCY / concurrency, JOBS_IN_TURN / 3, JOBS_IN_TURN)
    width = int(_clip(jobs / in_turn, 1, max(2, concurrency / CALLS_A_JOB)))
    if settings.generations is not None:
        width = min(width, max(4, 2 * settings.generations))
    racing, block = settings.uses("racing"), int(_clip(reach / 600, 12, 24))
    return Plan(
        dev_rows=dev,
        first_rows=2 * block if racing else dev,
        block=block if racing else dev,
        initial=int(_clip(rows / JOB_ROWS / 32, 1, 12)) if settings.uses("cheap_start") else PAPER_INITIAL,
        elites=PAPER_ELITES,
        brood=min(4, width),
        width=width,
        generations=settings.generations,
    )


def _clip(value: float, low: float, high: float) -> float:
    return max(low, min(value, high))
