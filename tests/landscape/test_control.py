from dataclasses import astuple, replace

import pytest

from landscape.bandit import Payoff
from landscape.control import PROBE_TEAMS, Controller, Pressure, Rates, adapted_rates, control_index, diagnose
from landscape.front import Bounds
from landscape.points import Point
from landscape.ruggedness import LandscapeShape
from tests.support.spaces import chain

VARIED = [chain("a"), chain(*"bcd"), chain(*"efghi")]


def history(accuracies, teams=VARIED, costs=None, generations=20, fdc=None, **options):
    controller, controls = Controller(Bounds.around(100), **options), []
    controller.fdc = fdc
    for generation, (best, cost) in enumerate(zip(accuracies, costs or [100] * len(accuracies), strict=True)):
        points = [Point(best - 0.1 + n / 20, cost * (n + 1), 1 + 4 * n) for n in range(3)]
        controls.append(controller.update(teams, points, generation / generations))
    return controls


def test_the_weights_slide_from_diversity_to_progress():
    stalled, alike = Pressure(1, 1, 0, 0), Pressure(0, 0, 0, 1)
    assert [control_index(stalled, late) for late in (0, 0.5, 1)] == pytest.approx([0.4, 0.575, 0.75])
    assert [control_index(alike, late) for late in (0, 0.5, 1)] == pytest.approx([0.5, 0.3, 0.1])
    assert control_index(Pressure(1, 1, 1, 1), 0.3) == pytest.approx(1)


def test_steady_progress_needs_no_response():
    for control in history([0.3 + 0.05 * n for n in range(10)]):
        assert control.index == 0 and control.rates.radical < 0.001 and control.failure_mode is None


def test_a_standstill_raises_mutation_and_ends_in_radical_change():
    controls = history([0.7] * 11, generations=10)
    first, last = controls[0], controls[-1]
    assert [c.pressure.accuracy_stagnation for c in controls[:5]] == pytest.approx([0, 1 / 3, 2 / 3, 1, 1])
    assert last.index == pytest.approx(0.75) and last.exploration == pytest.approx(0.7685, abs=1e-4)
    assert last.rates.radical == last.exploration / 2
    assert last.rates.topology > first.rates.topology and last.rates.role > first.rates.role
    assert (first.failure_mode, last.failure_mode) == (None, "stagnation")


def test_rising_costs_turn_edits_toward_removal():
    first, last = history([0.5, 0.6], costs=[100, 125])
    assert last.pressure.cost_pressure == pytest.approx(0.5) and last.rates.growth < first.rates.growth


def test_a_lost_front_and_a_uniform_population_are_diagnosed():
    assert history([0.8, 0.8, 0.7])[-1].failure_mode == "regression"
    alike = [VARIED[1].with_coordinator(word) for word in "xyz"]
    assert history([0.8], alike)[-1].failure_mode == "diversity_loss"


@pytest.mark.parametrize(
    ("shape", "mode"),
    [({}, None), ({"gap": 0.4}, "split"), ({"spacing": 0.2}, "split"), ({"coverage": 2 / 3}, "deficiency")],
)
def test_a_fronts_shape_matters_only_once_it_stalls(shape, mode):
    controls = history([0.7] * 4)
    growing, stalled = (replace(control, **shape) for control in (controls[0], controls[-1]))
    assert diagnose(growing, growing.hypervolume) is None
    assert diagnose(stalled, stalled.hypervolume) == mode


def test_fdc_biases_crossover_in_the_first_half_only():
    helped, plain = (history([0.7] * 4, generations=4, fdc=fdc) for fdc in (-1.0, 0.0))
    gains = [a.rates.crossover - b.rates.crossover for a, b in zip(helped, plain, strict=True)]
    assert gains == pytest.approx([0.2, 0.1, 0, 0])


@pytest.mark.parametrize(
    ("shape", "rates"),
    [
        (LandscapeShape(), (0.6, 0.4, 0.3)),
        (LandscapeShape(neutrality=1), (0.6, 0.4, 0.45)),
        (LandscapeShape(multimodality=1), (0.6, 0.6, 0.3)),
        (LandscapeShape(ruggedness=1), (0.45, 0.2, 0.15)),
    ],
)
def test_the_terrain_moves_the_rates(shape, rates):
    calm = replace(history([0.7])[0], shape=shape)
    assert astuple(adapted_rates(calm, 0.0))[:3] == pytest.approx(rates)


def test_without_adaptation_it_measures_but_does_not_act():
    last = history([0.7] * 5, generations=4, fdc=-1.0, adaptive=False)[-1]
    assert last.index == pytest.approx(0.75) and last.rates == Rates() and last.failure_mode is None
    assert {"index", "crossover_rate", "neutrality", "cost_pressure"} <= last.as_dict().keys()


def test_fdc_waits_for_enough_teams_and_is_measured_once():
    teams = [chain(*"abcdefghijklmnopqrstuvwxyz"[: n + 1]) for n in range(PROBE_TEAMS)]
    points = [Point(0.3 + n / 50, 100, 1) for n in range(PROBE_TEAMS)]
    controller = Controller(Bounds.around(100))
    controller.probe(teams[1:], points[1:])
    assert controller.fdc is None
    controller.probe(teams, points)
    first = controller.fdc
    controller.probe(teams, points[::2] + points[1::2])
    assert abs(first) > 0.5 and controller.fdc == first


def test_only_an_adaptive_controller_moves_the_mix_toward_what_paid():
    rates, payoffs = {"a": 1, "b": 1}, [Payoff("a", 1, 0.1, 1), Payoff("b", 1, 0, 1)]
    assert Controller(Bounds.around(100)).mix(rates, payoffs)["a"] > 0.6
    assert Controller(Bounds.around(100), adaptive=False).mix(rates, payoffs) == {"a": 0.5, "b": 0.5}
