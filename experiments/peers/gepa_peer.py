"""GEPA with its own reflection prompt, merging and its evaluation cache."""

from typing import Any

import gepa
from gepa.strategies.proposal_sampling import IndependentSampling

from experiments.peers.link import CHECK, STEPS, Host, Json, agent, chain, serve

Prompts = dict[str, str]  # by role
MOST_EVALUATIONS = 100_000  # ends a run in which every row is solved, and so nothing more is spent


class ChainAdapter:
    propose_new_texts = None

    def __init__(self, host: Host) -> None:
        self._host = host

    def evaluate(self, batch: list[int], candidate: Prompts, capture_traces: bool = False) -> Any:
        outcomes = self._host.run(_team(candidate), batch)
        traces = list(zip(batch, outcomes, strict=True)) if capture_traces else None
        return gepa.EvaluationBatch([o["reply"] for o in outcomes], [o["score"] for o in outcomes], traces)

    def make_reflective_dataset(
        self, candidate: Prompts, eval_batch: Any, components_to_update: list[str]
    ) -> Any:
        return {
            role: [self._record(role, *t) for t in eval_batch.trajectories] for role in components_to_update
        }

    def _record(self, role: str, row: int, outcome: Json) -> dict[str, str]:
        judged, (read, wrote) = "right" if outcome["score"] else "wrong", outcome["steps"][role]
        feedback = f"The final answer was {judged}. The right answer is {self._host.rows[row]['label']}."
        return {"Inputs": read, "Generated Outputs": wrote, "Feedback": feedback}


class _Silent:
    def log(self, message: str) -> None:
        pass


def optimize(host: Host, agents: int, minibatch: int, proposals: int, validation: int) -> Json:
    """It may finish the iteration that crosses its budget."""
    pair = {"Solver": f"{host.description} {STEPS}", "Verifier": f"{host.description} {CHECK}"}
    result = gepa.optimize(
        pair if agents == 2 else {"Solver": host.description},
        trainset=[
            *host.train,
            *host.dev[validation:],
        ],  # dev rows that validation does not use are not wasted
        valset=list(host.dev[:validation]),
        adapter=ChainAdapter(host),
        reflection_lm=host.chat,
        reflection_minibatch_size=minibatch,
        sampling_strategy=IndependentSampling(proposals),
        use_merge=True,
        cache_evaluation=True,
        max_metric_calls=MOST_EVALUATIONS,
        stop_callbacks=lambda gepa_state: host.exhausted,
        logger=_Silent(),
        seed=host.seed,
    )
    return _team(result.best_candidate)


def _team(prompts: Prompts) -> Json:
    return chain(*(agent(role, prompt) for role, prompt in sorted(prompts.items())))


if __name__ == "__main__":
    serve(optimize)
