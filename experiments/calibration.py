"""How often diagnose and the audit claim what is not there, and find what is (simulated)."""

import argparse
import re
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed
from scipy.stats import binomtest

import evo_mas
from experiments.benchmark.files import CACHE, RESULTS, publish, table
from experiments.cepo import START as PAIR
from experiments.simulator.service import Json, Simulator
from experiments.simulator.task import SPLIT, write_task
from experiments.simulator.tickets import DESCRIPTION
from experiments.simulator.truth import INTERFACE, true_accuracy, with_gain
from experiments.simulator.worlds import WORLDS, World
from genomes.file import GenomeFile, write_genome_file
from genomes.genome import Agent, Genome
from operators.prompts import executors, with_executors

LEVEL = 0.05
GAIN = 0.10
SEARCH_TOKENS = 400_000
SOLO = Genome.build([Agent("solver", DESCRIPTION)])
# In the interaction world a plan helps only a reader that reasons, and a check needs steps to read.
SYNERGY = {
    "drafter": "Start with a plan, and work step by step.",
    "decider": "Verify the earlier answer step by step.",
}
EITHER_TEST = "any advice but to keep the baseline"  # two tests can give it, each at its own level
_REWRITE = re.compile(r"Prompt of the agent (.+):\n<current_prompt>\n(.*?)\n</current_prompt>", re.DOTALL)

Events = dict[str, bool]  # a run leaves out those that it had no chance of


class Planting:
    """The simulated service, except that an agent's first rewrite adds the sentence given for it."""

    def __init__(self, simulator: Simulator, sentences: Mapping[str, str]) -> None:
        self._simulator, self._sentences = simulator, dict(sentences)

    async def __call__(self, body: Json) -> Json:
        response = self._simulator.complete(body)
        asked = self._sentences and _REWRITE.search(body["messages"][-1]["content"])
        if asked and (sentence := self._sentences.pop(asked[1], None)):
            response["choices"][0]["message"]["content"] = f"<prompt>{asked[2]}\n{sentence}</prompt>"
        return response


def diagnosed(world: World, team: Genome, planted: Mapping[str, str], seed: int, dev: int = 100) -> Events:
    service = Planting(Simulator(world, seed), planted)
    with tempfile.TemporaryDirectory() as scratch:
        task = _task(world, Path(scratch), seed, [team], SPLIT | {"dev": dev})
        found = evo_mas.diagnose(task, Path(scratch) / "run", transport=service)
    return {
        "`worthwhile`": found.headroom.worthwhile,
        "`coupled`": found.coupling.coupled,
        "advice to tune an agent": found.advice == "tune an agent",
        EITHER_TEST: found.advice != "keep the baseline",
    }


def audited(world: World, teams: list[Genome], generations: int | None, seed: int) -> Events:
    """A whole run. Where it audits only the baseline, it makes no comparison that could be wrong."""
    with tempfile.TemporaryDirectory() as scratch:
        task = _task(world, Path(scratch), seed, teams, SPLIT, generations=generations)
        task["budget"] = {"tokens": SEARCH_TOKENS}
        run = evo_mas.run(task, Path(scratch) / "run", transport=Simulator(world, seed), report=False)
    audit = run.audit
    truth = {
        team.id: true_accuracy(world, run.teams[team.id].team) for team in (audit.baseline, *audit.finalists)
    }
    chosen = audit.teams[audit.selected]
    events = {
        "`better`": audit.verdict == "better",
        "the selected team's interval misses its true accuracy": _misses(chosen.interval, truth[chosen.id]),
    }
    if not audit.finalists:
        return events
    gaps = ((team.difference_interval, truth[team.id] - truth[audit.baseline.id]) for team in audit.finalists)
    return events | {
        "`better`, of runs that selected a new team": audit.verdict == "better",
        "a difference's interval misses the true difference": any(_misses(*gap) for gap in gaps),
    }


@dataclass(frozen=True)
class Scenario:
    name: str
    trial: Callable[[int], Events]
    true_claims: tuple[str, ...] = ()  # events that start so are hits; all else is an error
    ignored: tuple[str, ...] = ()


def scenarios(worlds: Mapping[str, World]) -> list[Scenario]:
    flat, linked = worlds["flat"], worlds["interaction"]
    tipped, gain = with_gain(flat, SOLO, GAIN), f"a true gain of {100 * GAIN:.0f} points"
    return [
        Scenario("diagnose, nothing matters", partial(diagnosed, flat, SOLO, {})),
        Scenario("run, nothing matters", partial(audited, flat, [SOLO], None)),
        *(
            Scenario(
                f"diagnose on {dev} dev rows, {gain}",
                partial(diagnosed, flat, SOLO, {"solver": tipped.coordinator}, dev=dev),
                true_claims=("`worthwhile`", "advice to tune"),
                ignored=("`coupled`", "any advice"),
            )
            for dev in (100, 400)
        ),
        Scenario(f"run, {gain}", partial(audited, flat, [SOLO, tipped], 0), true_claims=("`better`",)),
        Scenario(
            f"diagnose, a true interaction of {100 * synergy(linked):.0f} points in one cell",
            partial(diagnosed, linked, PAIR, SYNERGY),
            true_claims=("`coupled`",),
            ignored=("`worthwhile`", "advice", "any advice"),
        ),
    ]


def synergy(world: World) -> float:
    """What the two planted sentences gain together, beyond the sum of what each gains alone."""

    def accuracy(*agents: str) -> float:
        prompts = {agent: f"{executors(PAIR)[agent]}\n{SYNERGY[agent]}" for agent in agents}
        return true_accuracy(world, with_executors(PAIR, prompts)[0])

    return accuracy(*SYNERGY) - sum(map(accuracy, SYNERGY)) + accuracy()


def rates(scenario: Scenario, runs: list[Events]) -> list[list[str]]:
    rows = []
    for event in dict.fromkeys(event for run in runs for event in run):
        if event.startswith(scenario.ignored):
            continue
        happened = [run[event] for run in runs if event in run]
        count, chances = sum(happened), len(happened)
        low, high = binomtest(count, chances).proportion_ci()
        level = LEVEL * (2 if event == EITHER_TEST else 1)
        target = f"at most {level:.0%}: {'met' if low <= level else 'missed'}"
        rate = f"{count / chances:.1%} ({low:.1%} to {high:.1%})"
        kind = "power" if event.startswith(scenario.true_claims) else target
        rows.append([scenario.name, event, f"{count} of {chances}", rate, kind])
    return rows


def _task(
    world: World, folder: Path, seed: int, teams: list[Genome], split: dict[str, int], **search: Any
) -> dict[str, Any]:
    task = write_task(world, folder, seed=seed, split=split)
    for team in teams:
        write_genome_file(folder / f"{team.id}.json", GenomeFile(team, INTERFACE))
    start = [str(folder / f"{team.id}.json") for team in teams]
    return task | {"search": {"seed": seed, "start": start, **search}}


def _misses(interval: tuple[float, float], truth: float) -> bool:
    return not interval[0] <= truth <= interval[1]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", choices=WORLDS, default="tuning")
    parser.add_argument("--runs", type=int, default=200, help="where nothing matters; half as many for power")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once")
    args = parser.parse_args(argv)
    results, rows = {}, []
    for scenario in scenarios(WORLDS[args.worlds]):
        seeds = range(max(1, args.runs // 2 if scenario.true_claims else args.runs))
        results[scenario.name] = Parallel(args.jobs)(delayed(scenario.trial)(seed) for seed in seeds)
        rows += rates(scenario, results[scenario.name])
    header = ["Simulated case", "Event", "Runs", "Rate (95% interval)", "Target"]
    publish(
        RESULTS if args.worlds == "report" else CACHE / args.worlds,
        "calibration",
        results,
        table(header, rows),
    )


if __name__ == "__main__":
    main()
