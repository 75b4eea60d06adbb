"""GEPA on a simulated world, with its default settings and reflection prompt."""

import asyncio
from collections.abc import Sequence
from typing import Any

import gepa

from evo_mas.evaluation.evaluator import Evaluator
from evo_mas.tasks.rows import Row
from experiments.benchmark.trial import Result, Scored, direct_caller, judge, loaded_task
from experiments.simulator.service import Simulator
from experiments.simulator.tickets import DESCRIPTION
from experiments.simulator.worlds import LARGE, World
from genomes.genome import Agent, Genome
from genomes.trace import Outcome

Prompts = dict[str, str]  # by role, in the order of the chain

PROGRAMS: dict[int, Prompts] = {
    1: {"Solver": DESCRIPTION},
    2: {
        "Solver": f"{DESCRIPTION} Think step by step.",
        "Verifier": f"{DESCRIPTION} Verify the proposed answer and correct it if it is wrong.",
    },
}


def chain(prompts: Prompts) -> Genome:
    agents = [Agent(role, prompt) for role, prompt in prompts.items()]
    return Genome.build(agents, [(node - 1, node) for node in range(1, len(agents))])


class ChainAdapter:
    """Runs GEPA's candidates on our runtime, so both sides send the same requests for the same prompts."""

    propose_new_texts = None

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator

    def evaluate(self, batch: list[Row], candidate: Prompts, capture_traces: bool = False) -> Any:
        outcomes = asyncio.run(self._evaluator.evaluate(chain(candidate), batch))
        replies, scores = [o.trace.reply for o in outcomes], [o.score.value for o in outcomes]
        return gepa.EvaluationBatch(replies, scores, outcomes if capture_traces else None)

    def make_reflective_dataset(
        self, candidate: Prompts, eval_batch: Any, components_to_update: list[str]
    ) -> Any:
        return {role: [_record(o, role) for o in eval_batch.trajectories] for role in components_to_update}


class _Silent:
    def log(self, message: str) -> None:
        pass


def run_gepa(world: World, seed: int, agents: int, validation: int, budgets: Sequence[int]) -> list[Result]:
    """What GEPA would return at each of the rising `budgets`.

    It does not plan by its budget, so one run serves them all. It may finish the iteration that crosses one.
    """
    simulator, (_, task) = Simulator(world, seed), loaded_task(world, seed)
    results: list[Result] = []

    def reflect(prompt: Any) -> str:
        response = simulator.complete({"model": LARGE, "messages": [{"role": "user", "content": prompt}]})
        return str(response["choices"][0]["message"]["content"])

    def spent(gepa_state: Any) -> bool:
        while len(results) < len(budgets) and simulator.tokens >= budgets[len(results)]:
            scores = gepa_state.program_full_scores_val_set
            best = Scored(chain(gepa_state.program_candidates[scores.index(max(scores))]), max(scores))
            results.append(judge(simulator, [best], best))
        return len(results) == len(budgets)

    gepa.optimize(
        PROGRAMS[agents],
        # Dev rows that validation does not use are not wasted.
        trainset=[*task.train, *task.dev[validation:]],
        valset=list(task.dev[:validation]),
        adapter=ChainAdapter(Evaluator(task, direct_caller(simulator))),
        reflection_lm=reflect,
        stop_callbacks=spent,
        logger=_Silent(),
        seed=seed,
    )
    return results


def _record(outcome: Outcome, role: str) -> dict[str, str]:
    step = next(step for step in outcome.trace.steps if step.agent == role)
    judged = "right" if outcome.score.value else "wrong"
    feedback = f"The final answer was {judged}. The right queue is {outcome.gold}."
    return {"Inputs": step.input, "Generated Outputs": step.output, "Feedback": feedback}
