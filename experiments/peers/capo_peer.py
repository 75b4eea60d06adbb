"""CAPO, as promptolution implements it."""

import random
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from promptolution.llms.base_llm import BaseLLM
from promptolution.optimizers.capo import CAPO
from promptolution.predictors.base_predictor import BasePredictor
from promptolution.tasks.classification_tasks import ClassificationTask
from promptolution.utils.callbacks import BaseCallback

from experiments.peers.link import STEPS, Host, Json, agent, chain, serve

# It starts from a population of different instructions.
OPENINGS = (
    "",
    STEPS,
    "Be concise.",
    "Give only the answer.",
    f"{STEPS} Be concise.",
    "Outline a plan, and then follow it.",
    "You are an expert at this task.",
    "Read the whole input, and explain why your answer fits.",
)
MOST_STEPS = 500


class Model(BaseLLM):
    def __init__(self, host: Host) -> None:
        super().__init__()
        self.host = host

    def _get_response(self, prompts: list[str], system_prompts: list[str]) -> list[str]:
        return [self.host.chat(*both) for both in zip(prompts, system_prompts, strict=True)]


class Predictor(BasePredictor):
    def predict(self, prompts: Any, xs: list[str], system_prompts: Any = None) -> tuple[list[str], list[str]]:
        host, outcomes = self.llm.host, []
        for prompt, pairs in groupby(zip(prompts, xs, strict=True), key=lambda pair: pair[0]):
            outcomes += host.run(chain(agent("Solver", prompt)), (host.places[x] for _, x in pairs))
        return self._extract_preds(outcomes), [
            f"{x}\n{o['reply']}" for x, o in zip(xs, outcomes, strict=True)
        ]

    def _extract_preds(self, preds: list[Json]) -> list[str]:
        return [outcome["answer"] for outcome in preds]


class WithinBudget(BaseCallback):
    def on_step_end(self, optimizer: Any) -> bool:
        return not optimizer.meta_llm.host.exhausted


def optimize(host: Host, shots: int) -> Json:
    random.seed(host.seed)
    np.random.seed(host.seed)
    task = ClassificationTask(
        pd.DataFrame(host.rows),
        host.description,
        "text",
        "label",
        eval_strategy="sequential_block",
        seed=host.seed,
    )
    model, prompts = Model(host), [f"{host.description} {opening}".strip() for opening in OPENINGS]
    optimizer = CAPO(Predictor(model), task, model, prompts, upper_shots=shots, callbacks=[WithinBudget()])
    best = optimizer.optimize(MOST_STEPS)[0]
    if not host.exhausted:
        raise RuntimeError("CAPO logged an error and stopped before its budget was spent")
    return chain(agent("Solver", best.construct_prompt()))


if __name__ == "__main__":
    serve(optimize)
