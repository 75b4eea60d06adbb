"""Intent labels on a small real model: our front beside no model at all, MIPROv2 and KNNFewShot."""

from typing import NamedTuple

from experiments.benchmark.files import table
from experiments.benchmark.held_out import HeldOut, Trial, best_on_dev, by_seed, model_parser, model_trials
from experiments.peers.host import Setup
from genomes.genome import Agent, Genome

MODEL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
NO_MODEL = Genome.build([Agent("Nearest", retrieve=5, no_call=True)])
MIPRO = Setup("dspy", "mipro", {"demos": 16})


class Intents(NamedTuple):
    file: str
    description: str
    split: dict[str, int]
    accuracy: float  # the target, for at most these tokens a question
    tokens: int


TASKS = {
    "snips": Intents(
        "snips/intents.csv",
        "Name the intent of a request to a voice assistant.",
        {"train": 250, "dev": 150, "audit": 300},
        0.9,
        150,
    ),
    "banking77": Intents(
        "banking77/train_1700.csv",
        "Name the intent of a customer's message to a bank.",
        {"train": 1000, "dev": 200, "audit": 500},
        0.65,
        200,
    ),
}


def task_rows(trials: list[Trial], methods: list[str]) -> list[list[str]]:
    first, target = trials[0], TASKS[trials[0].name]
    found: dict[str, list[HeldOut | None]] = {"five nearest rows, no model": [first.fixed(NO_MODEL)]}
    if "evo-mas" in methods:
        fronts = [trial.ours()["front"] for trial in trials]
        found["evo-mas"] = [best_on_dev(front, "tokens", target.tokens) for front in fronts]
        calling = ([team for team in front if team["callers"]] for front in fronts)
        found["evo-mas, with a model"] = [best_on_dev(front, "tokens", target.tokens) for front in calling]
    if "MIPROv2" in methods:
        runs = [trial.peer(MIPRO) for trial in trials]
        found[f"MIPROv2, up to {max(run['spent'] for run in runs):,} calls"] = list(runs)
    if "KNNFewShot" in methods:  # it draws nothing, so one seed serves
        held_out = [row.question.text() for row in first.task.audit]
        found["KNNFewShot"] = [first.peer(Setup("dspy", "knn", {"held_out": held_out}))]

    def met(teams: list[HeldOut | None]) -> str:
        hits = [t for t in teams if t and t["accuracy"] >= target.accuracy and t["tokens"] <= target.tokens]
        return f"{len(hits)} of {len(teams)}"

    return [
        [first.name, method, by_seed(teams, "accuracy", ".1%"), by_seed(teams, "tokens", ".0f"), met(teams)]
        for method, teams in found.items()
    ]


def main(argv: list[str] | None = None) -> None:
    args = model_parser(__doc__, list(TASKS), 3, MODEL, 1500, ["MIPROv2", "KNNFewShot"]).parse_args(argv)
    rows = []
    for name in args.tasks:
        file, description, split, *_ = TASKS[name]
        task = {"description": description, "data": str(args.data.resolve() / file), "metric": "label"}
        rows += task_rows(model_trials(args, name, task | {"split": split}), args.methods)
    print(table(["Task", "Team", "Held-out accuracy", "Tokens a question", "On target"], rows))


if __name__ == "__main__":
    main()
