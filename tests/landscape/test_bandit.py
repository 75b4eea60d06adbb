import numpy as np
import pytest

from landscape.bandit import Payoff, shares

EVEN = dict.fromkeys("abc", 1.0)


def test_without_results_shares_follow_the_rates():
    assert shares({"a": 3, "b": 1}, []) == {"a": 0.75, "b": 0.25}
    assert shares({}, [Payoff("a", 0, 1, 1)]) == {}


def test_an_untried_operator_stands_between_one_that_paid_and_one_that_did_not():
    found = shares(EVEN, [Payoff("a", 0, 0.1, 1), Payoff("c", 0, 0, 1)])
    assert found["a"] > found["b"] > found["c"] > 0


def test_gain_counts_for_its_cost_and_a_free_trial_earns_no_share():
    found = shares(EVEN, [Payoff("a", 0, 0.1, 1), Payoff("b", 0, 0.1, 5)])
    assert found["a"] > found["b"]
    assert shares(EVEN, [Payoff("a", 0, 0.5, 0)]) == shares(EVEN, [])


def test_a_leader_whose_gains_dry_up_is_overtaken():
    payoffs = [Payoff("a", n, float(n == 0), 1) for n in range(12)]
    payoffs += [Payoff("b", n, 0.02, 1) for n in range(12)]
    found = shares(EVEN, payoffs)
    assert found["b"] > found["a"]


def test_where_nothing_has_paid_the_least_wasteful_leads():
    found = shares(EVEN, [Payoff("a", 0, 0, 1), Payoff("b", 0, 0, 5)])
    assert found["c"] > found["a"] > found["b"]


@pytest.mark.parametrize("seed", range(20))
def test_shares_are_positive_sum_to_one_and_do_not_depend_on_the_unit_of_cost(seed):
    rng = np.random.default_rng(seed)
    payoffs = [
        Payoff(rng.choice(list("abz")), rng.integers(5), rng.normal(), rng.integers(3)) for _ in range(9)
    ]
    found = shares(EVEN, payoffs)
    assert min(found.values()) > 0 and sum(found.values()) == pytest.approx(1)
    assert shares(EVEN, [one._replace(cost=one.cost * 1e-9) for one in payoffs]) == pytest.approx(found)
