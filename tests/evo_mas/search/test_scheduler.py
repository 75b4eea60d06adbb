import asyncio
from collections import Counter

import numpy as np
import pytest

from evo_mas.search.coevolve.scheduler import FREE_TRIALS, Offer, Scheduler
from evo_mas.search.coevolve.trials import Trial


def spending(costs, mix=None, budget=100, most=np.inf, generations=1, promises=None):
    """The trials taken from operators that never run out of offers."""
    scheduler, taken = Scheduler(), Counter()

    async def offer(name):
        return Offer(Trial(name, 1), costs[name], (promises or {}).get(name))

    def take(offer):
        taken[offer.trial.operator] += 1
        return True

    async def fill():
        shares = mix or dict.fromkeys(costs, 1 / len(costs))
        return sum([await scheduler.fill(shares, offer, take, budget, most) for _ in range(generations)])

    assert asyncio.run(fill()) == pytest.approx(sum(costs[name] * count for name, count in taken.items()))
    return taken


def test_the_mix_shares_out_cost_and_not_trials():
    taken = spending({"a": 1, "b": 5}, {"a": 0.25, "b": 0.75}, budget=1000)
    assert (taken["a"], taken["b"]) == pytest.approx((250, 150), abs=5)


def test_a_dear_trial_waits_but_is_not_shut_out():
    costs = {"cheap": 1, "dear": 30}
    assert not spending(costs, budget=10)["dear"] and spending(costs, budget=10, generations=10)["dear"]


def test_an_offer_that_promises_more_goes_more_often():
    taken = spending({"a": 1, "b": 1}, promises={"a": 0.03, "b": 0.01})
    assert taken["a"] > 2 * taken["b"] > 0


def test_free_trials_are_limited_and_leave_the_budget_to_others():
    assert spending({"free": 0}) == {"free": FREE_TRIALS}
    assert spending({"free": 0, "paid": 10}) == {"free": FREE_TRIALS, "paid": 10}


def test_refused_offers_cost_nothing():
    queue = [Offer(Trial("a", rows), 1) for rows in range(6)]

    async def offer(name):
        return queue.pop() if queue else None

    assert asyncio.run(Scheduler().fill({"a": 1}, offer, lambda one: one.trial.rows < 2, 9, 9)) == 2


@pytest.mark.parametrize("seed", range(20))
def test_the_hard_limit_is_never_passed(seed):
    rng = np.random.default_rng(seed)
    costs, most = dict(zip("abc", rng.uniform(1, 30, 3), strict=True)), rng.uniform(0, 60)
    used = sum(costs[name] * count for name, count in spending(costs, budget=40, most=most).items())
    assert used <= most and (used >= 40 or used + min(costs.values()) > most)
