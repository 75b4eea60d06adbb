import math

import pytest

from experiments.benchmark.files import cached
from experiments.benchmark.summary import Estimate, difference, reach, verdict
from experiments.benchmark.trial import Scored, judge
from experiments.simulator.service import Simulator
from experiments.simulator.worlds import TUNING
from genomes.genome import Agent, Genome


def test_gaps_are_paired_and_use_students_interval():
    gap = difference([0.51, 0.72, 0.93], [0.5, 0.7, 0.9])
    assert gap == pytest.approx((0.02, 4.303 * 0.01 / math.sqrt(3)), abs=1e-5)
    gaps = (Estimate(-0.001, 0.1), Estimate(-0.02, 0.03), Estimate(-0.02, 0.01))
    assert [verdict(gap) for gap in gaps] == ["met", "missed, within noise", "missed"]


def test_seeds_that_never_reach_the_target_count_against_the_median():
    ladder = {0.1: [0.8, 0.1, 0.1], 0.2: [0.6, 0.7, 0.1]}
    assert reach(ladder, 0.7) == (0.2, 1)
    assert reach(ladder, 0.8) == (math.inf, 2)


def test_a_cached_run_is_computed_once_for_each_key(tmp_path):
    assert [cached(tmp_path, "run", key, lambda v=value: v) for value, key in enumerate("aba")] == [0, 1, 0]


def test_quality_is_the_truth_whatever_dev_said():
    team = Scored(Genome.build([Agent("Solver")]), dev=1.0)
    result = judge(Simulator(TUNING["flat"]), [team], team)
    assert result["accuracy"] == pytest.approx(0.6915, abs=0.005)
    box = result["accuracy"] * (1 - math.log(1 + result["tokens"] / 100, 51)) * (1 - 1 / 22)
    assert result["hypervolume"] == pytest.approx(box, abs=1e-4)
