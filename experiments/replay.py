"""Mixed-model teams on hosted models' real replies: a large model's accuracy for a quarter of its price."""

from pathlib import Path

from experiments.benchmark.files import table
from experiments.benchmark.held_out import HeldOut, Trial, best_on_dev, by_seed, make_parser
from experiments.replay_service import PRICES, Replay
from experiments.simulator.task import NO_ENDPOINT
from genomes.genome import Agent, Condition, Genome

TASKS = ("gsm8k", "math_level_5")
DESCRIPTION = "Solve the maths problem."
SHARES = {"train": 0.15, "dev": 0.35, "audit": 0.5}
SMALL_MODELS = ("gpt-4o-mini-2024-07-18", "gemini-1.5-flash")
PRICE_SHARE, MOST_BEHIND = 0.25, 0.01


def make_trial(path: Path, seed: int, tokens: int, results: Path) -> Trial:
    """The baseline is the dearest model alone."""
    service = Replay(path)
    rows = [{name: record[name] for name in ("question", "answer")} for record in service.records]
    split = {name: int(share * len(rows)) for name, share in SHARES.items()}
    task = {
        "description": DESCRIPTION,
        "data": rows,
        "input": "question",
        "answer": "answer",
        "metric": "number",
    }
    models = [
        {
            "name": name,
            "base_url": NO_ENDPOINT,
            "prices": dict(zip(("input", "output"), PRICES[name], strict=True)),
        }
        for name in sorted(service.models, key=PRICES.__getitem__, reverse=True)
    ]
    search = {"seed": seed, "cost": "usd"}
    settings = {
        "task": task | {"split": split},
        "model": models,
        "search": search,
        "budget": {"tokens": tokens},
    }
    return Trial(path.name.partition(".")[0], settings, results, service)


def cascade() -> Genome:
    """The large model, only where two small ones disagree."""
    small = [Agent(name, DESCRIPTION, model=name) for name in SMALL_MODELS]
    return Genome.build(
        [*small, Agent("Large", DESCRIPTION, condition=Condition(reads=False))], [(0, 2), (1, 2)]
    )


def task_rows(trials: list[Trial]) -> list[list[str]]:
    runs = [trial.ours() for trial in trials]
    baseline = runs[0]["baseline"]

    def row(name: str, teams: list[HeldOut | None]) -> list[str]:
        priced = [team and team | {"usd": team["usd"] / baseline["usd"]} for team in teams]
        least = baseline["accuracy"] - MOST_BEHIND
        met = sum(bool(team and team["accuracy"] >= least and team["usd"] <= PRICE_SHARE) for team in priced)
        figures = [by_seed(priced, "accuracy", ".1%"), by_seed(priced, "usd", ".0%")]
        return [trials[0].name, name, *figures, "" if teams == [baseline] else f"{met} of {len(teams)}"]

    picks = [best_on_dev(run["front"], "usd", PRICE_SHARE * run["baseline"]["dev_usd"]) for run in runs]
    return [
        row(trials[0].config.model[0].name, [baseline]),
        row("evo-mas", picks),
        row("hand-built cascade", [trials[0].fixed(cascade())]),
    ]


def main(argv: list[str] | None = None) -> None:
    parser = make_parser(__doc__, TASKS, seeds=3)
    parser.add_argument("--budget", type=int, default=3_000_000, help="tokens")
    args = parser.parse_args(argv)
    rows = []
    for name in args.tasks:
        path = args.data / "replay" / f"{name}.jsonl.gz"
        rows += task_rows([make_trial(path, seed, args.budget, args.results) for seed in range(args.seeds)])
    print(table(["Task", "Team", "Held-out accuracy", "Price", "On target"], rows))


if __name__ == "__main__":
    main()
