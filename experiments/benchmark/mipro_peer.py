"""DSPy's MIPROv2 on the embedded model, stopped at a number of calls."""

import asyncio
from typing import Any

import dspy
from dspy.adapters.base import Prompt
from dspy.lm15 import Message

from evo_mas.config.models import ModelSettings
from evo_mas.models.local import local_server
from evo_mas.tasks.task import Task
from genomes.genome import Agent, Genome, WorkedExample

CANDIDATES = 12  # instructions, and sets of demonstrations
MINIBATCH, MINIBATCHES_A_CYCLE = 35, 5  # DSPy's defaults; each cycle ends with a pass over dev


class PlainAdapter(dspy.Adapter):
    """Our own request layout. A 135M model cannot follow the field markers of DSPy's adapters."""

    def __init__(self, answer_format: str) -> None:
        super().__init__()
        self._answer_format = answer_format
        self._task_requests: set[tuple[str, ...]] = set()
        self._proposer_calls = 0

    @property
    def calls(self) -> int:
        """A repeated task request comes from DSPy's cache and is free, as ours are from the store."""
        return len(self._task_requests) + self._proposer_calls

    def format(self, signature: Any, demos: list[dict[str, Any]], inputs: dict[str, Any]) -> Prompt:
        if "label" not in signature.output_fields:
            self._proposer_calls += 1
            fields = "\n\n".join(f"{name}:\n{value}" for name, value in inputs.items())
            return Prompt(system=signature.instructions, messages=(Message.user(fields),))
        system = f"{signature.instructions}\n\n{self._answer_format}"
        turns = [*(demo[field] for demo in demos for field in ("text", "label")), inputs["text"]]
        self._task_requests.add((system, *turns))
        messages = [(Message.assistant if place % 2 else Message.user)(t) for place, t in enumerate(turns)]
        return Prompt(system=system, messages=tuple(messages))

    def parse(self, signature: Any, completion: str) -> dict[str, Any]:
        return dict.fromkeys(signature.output_fields, completion.strip())


def run_mipro(task: Task, model: ModelSettings, calls: int, demos: int, seed: int) -> tuple[Genome, int]:
    """The program that MIPROv2 returns, as a team that sends the same requests, and the calls it made."""
    server, adapter = local_server(model.name), PlainAdapter(task.interface.answer_format)
    cycle = MINIBATCH * MINIBATCHES_A_CYCLE + len(task.dev)

    class Capped(dspy.MIPROv2):
        # MIPROv2 has no call budget. This ends it after the last whole cycle that is sure to fit.
        def _select_and_insert_instructions_and_demos(self, *args: Any) -> Any:
            trial, number = args[3], args[5]
            ends_cycle = number % (MINIBATCHES_A_CYCLE + 1) == 0
            if ends_cycle and adapter.calls + MINIBATCH + len(task.dev) + cycle > calls:
                trial.study.stop()
            return super()._select_and_insert_instructions_and_demos(*args)

    rows = {row.question.text(): row for row in (*task.train, *task.dev)}

    def metric(example: Any, prediction: Any, trace: Any = None) -> float:
        return asyncio.run(task.metric.score(prediction.label, rows[example.text], _no_judge)).value

    train, dev = (
        [
            dspy.Example(text=r.question.text(), label=task.metric.gold_text(r)).with_inputs("text")
            for r in split
        ]
        for split in (task.train, task.dev)
    )
    decoding = {"temperature": model.decoding.temperature, "max_tokens": model.decoding.max_tokens}
    lm = dspy.LM("openai/local", model_type="chat", api_base=server.url, api_key=server.key, **decoding)
    dspy.configure_cache(enable_disk_cache=False)
    with dspy.context(lm=lm, adapter=adapter):
        optimizer = Capped(
            metric, auto=None, num_candidates=CANDIDATES, max_labeled_demos=demos, num_threads=1, seed=seed
        )
        student = dspy.Predict(dspy.Signature("text -> label", task.interface.description))
        program = optimizer.compile(student, trainset=train, valset=dev, num_trials=calls // MINIBATCH * 2)
    examples = tuple(WorkedExample(demo["text"], demo["label"]) for demo in program.demos)
    return Genome.build([Agent("Solver", program.signature.instructions, examples)]), adapter.calls


async def _no_judge(request: Any) -> Any:
    raise AssertionError("labels are scored without a model")
