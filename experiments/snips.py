"""SNIPS intents on SmolLM2-135M: our front beside DSPy's MIPROv2, at the same number of calls."""

import argparse
import asyncio
import tempfile
from pathlib import Path
from statistics import fmean
from typing import Any

import evo_mas
from evo_mas.config.task_file import Config, load_config
from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.models.gateway import Gateway
from evo_mas.tasks.task import Task, load_task
from experiments.benchmark.files import CACHE, IMAGES, RESULTS, cached, publish, table
from experiments.benchmark.plots import scatter
from genomes.genome import Candidate, Genome
from landscape.audit_statistics import interval

MODEL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
SPLIT = {"train": 250, "dev": 150, "audit": 300}
TARGET_ACCURACY, TARGET_TOKENS = 0.8, 450


def make_config(data: Path, calls: int, seed: int) -> Config:
    task = {
        "description": "Name the intent of a request to a voice assistant.",
        "data": str(data.resolve() / "snips" / "intents.csv"),
        "metric": "label",
        "split": SPLIT,
    }
    return load_config(
        {"task": task, "model": {"name": MODEL}, "search": {"seed": seed}, "budget": {"calls": calls}}
    )


async def held_out(config: Config, task: Task, team: Candidate) -> dict[str, Any]:
    """On every audit row, outside either method's budget."""
    async with Gateway(config.models) as gateway:
        outcomes = await Evaluator(task, gateway.call).evaluate(team, task.audit)
    scores = [outcome.score.value for outcome in outcomes]
    assert isinstance(team, Genome)
    return {
        "accuracy": fmean(scores),
        "interval": interval(scores),
        "tokens": fmean(outcome.trace.tokens for outcome in outcomes),
        "agents": len(team.agents),
        "examples": sum(len(agent.examples) for agent in team.agents),
        "prompts": [team.coordinator, *(agent.prompt for agent in team.agents)],
    }


def ours(config: Config, task: Task, out: Path) -> list[dict[str, Any]]:
    run = evo_mas.run(config, out)
    return [
        {"method": "evo-mas, selected" if team is run.selected else "evo-mas", "calls": run.spent.calls}
        | {"dev": team.accuracy}
        | asyncio.run(held_out(config, task, team.team))
        for team in run.front
    ]


def mipro(config: Config, task: Task, calls: int, demos: int) -> dict[str, Any]:
    from experiments.benchmark.mipro_peer import run_mipro

    team, made = run_mipro(task, config.model[0], calls, demos, config.search.seed)
    return {"method": "MIPROv2", "calls": made} | asyncio.run(held_out(config, task, team))


def report(teams: list[dict[str, Any]]) -> str:
    header = [
        "Method",
        "Calls",
        "Agents",
        "Examples",
        "Held-out accuracy (95%)",
        "Tokens a question",
        "On target",
    ]
    rows = [
        [
            team["method"],
            f"{team['calls']:,.0f}",
            str(team["agents"]),
            str(team["examples"]),
            "{:.1%} ({:.1%} to {:.1%})".format(team["accuracy"], *team["interval"]),
            f"{team['tokens']:.0f}",
            "yes" if team["accuracy"] >= TARGET_ACCURACY and team["tokens"] <= TARGET_TOKENS else "no",
        ]
        for team in teams
    ]
    return table(header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds snips/intents.csv")
    parser.add_argument("--calls", type=int, default=6000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--demos", type=int, default=16, help="MIPROv2's most demonstrations; 16 is about 450 tokens"
    )
    parser.add_argument("--only", choices=["ours", "mipro"], help="print one side and publish nothing")
    parser.add_argument("--out", type=Path, help="keep our run in this folder, where it can be resumed")
    args = parser.parse_args()
    config = make_config(args.data, args.calls, args.seed)
    task = load_task(config.task, config.folder)
    teams = []
    if args.only != "ours":
        key = (SPLIT, args.calls, args.demos, args.seed, task.data_hash, task.interface.answer_format)
        teams.append(cached(CACHE, "mipro", key, lambda: mipro(config, task, args.calls, args.demos)))
    if args.only != "mipro":
        with tempfile.TemporaryDirectory() as scratch:
            teams += ours(config, task, args.out or Path(scratch) / "run")
    if args.only:
        print(report(teams))
        return
    publish(RESULTS, "snips", teams, report(teams))
    scatter(IMAGES / "snips.png", teams, (TARGET_TOKENS, TARGET_ACCURACY))


if __name__ == "__main__":
    main()
