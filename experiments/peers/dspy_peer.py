"""DSPy's SIMBA, MIPROv2 and KNNFewShot, and the rate of its evaluator."""

import re
import time
from statistics import fmean
from typing import Any

import dspy
from dspy.adapters.base import Prompt
from dspy.lm15 import Message

from experiments.peers.link import Host, Json, agent, chain, serve

MIPRO_CANDIDATES = 6  # instructions, and sets of demonstrations: its "light" setting
MINIBATCH, MINIBATCHES_A_CYCLE = 35, 5  # MIPROv2's defaults; each cycle ends with a pass over dev
FIELD_TOKENS = 256  # for one of MIPROv2's summaries or instructions
NEIGHBOURS = (3, 2, 5, 8)
EMBEDDINGS = "sentence-transformers/all-MiniLM-L6-v2"
ADVICE = "Write one piece of advice, in <advice> tags."


class HostAdapter(dspy.Adapter):
    """Sends the host plain requests: neither a small model nor the simulator follows DSPy's field markers."""

    def __init__(self, host: Host) -> None:
        super().__init__()
        self._host = host

    def __call__(
        self, lm: Any, lm_kwargs: Json, signature: Any, demos: list[Any], inputs: Json
    ) -> list[Json]:
        if "label" in signature.output_fields:
            team, place = _team(signature, demos), self._host.places.get(inputs["text"])
            if place is None:  # a held-out row, which the host scores by itself
                return [{"label": team}]
            sample = (lm.kwargs | lm_kwargs).get("rollout_id") or ""
            return [{"label": self._host.run(team, [place], str(sample))[0]["answer"]}]
        fields = "\n\n".join(f"{name}:\n{value}" for name, value in inputs.items())
        if "module_advice" not in signature.output_fields:
            text = self._host.chat(fields, signature.instructions, FIELD_TOKENS)
            return [dict.fromkeys(signature.output_fields, text.strip())]
        advice = re.sub("</?advice>", "", self._host.chat(f"{fields}\n\n{ADVICE}", signature.instructions))
        return [{"discussion": "", "module_advice": {"solver": advice}}]


class Program(dspy.Module):
    def __init__(self, description: str) -> None:
        self.solver = dspy.Predict(dspy.Signature("text -> label", description))

    def forward(self, text: str) -> Any:
        return self.solver(text=text)


def simba(host: Host, demos: int, tokens_a_step: int) -> Json:
    """It has no budget but a number of steps, so `tokens_a_step` is a forecast."""
    with _context(host):
        steps = max(1, host.budget // tokens_a_step)
        optimizer = dspy.SIMBA(metric=_metric, max_steps=steps, max_demos=demos, num_threads=1)
        program = optimizer.compile(Program(host.description), trainset=_examples(host), seed=host.seed)
    return _team(program.solver.signature, program.solver.demos)


def mipro(host: Host, demos: int) -> Json:
    """It has no budget either. It gets the whole cycles that fit beside its proposals and first pass."""
    rows, cycle = _examples(host), MINIBATCH * MINIBATCHES_A_CYCLE + len(host.dev)
    cycles = max(1, round((host.budget - 2 * len(host.dev)) / cycle))
    with _context(host):
        optimizer = dspy.MIPROv2(
            _metric,
            auto=None,
            num_candidates=MIPRO_CANDIDATES,
            max_labeled_demos=demos,
            num_threads=1,
            seed=host.seed,
        )
        train, dev = rows[: len(host.train)], rows[len(host.train) :]
        program = optimizer.compile(
            Program(host.description), trainset=train, valset=dev, num_trials=cycles * MINIBATCHES_A_CYCLE
        )
    return _team(program.solver.signature, program.solver.demos)


def knn(host: Host, held_out: list[str]) -> list[Json]:
    """The team for each held-out text, with the k that is best on dev."""
    from sentence_transformers import SentenceTransformer

    rows, embedder = _examples(host), dspy.Embedder(SentenceTransformer(EMBEDDINGS).encode, caching=False)
    train, dev, scored = rows[: len(host.train)], rows[len(host.train) :], []
    with _context(host):
        for k in NEIGHBOURS[: max(1, host.budget // len(dev))]:
            optimizer = dspy.KNNFewShot(k, train, embedder, max_bootstrapped_demos=0, max_labeled_demos=k)
            program = optimizer.compile(Program(host.description))
            scored.append((fmean(_metric(row, program(text=row.text)) for row in dev), program))
        best = max(scored, key=lambda pair: pair[0])[1]
        return [best(text=text).label for text in held_out]


class PlainAdapter(dspy.Adapter):
    def format(self, signature: Any, demos: list[Any], inputs: Json) -> Prompt:
        return Prompt(system=signature.instructions, messages=(Message.user(inputs["text"]),))

    def parse(self, signature: Any, completion: str) -> Json:
        return {"label": completion}


def seconds(host: Host, url: str, model: str, threads: int) -> float:
    """How long an evaluation over HTTP takes, after a warm-up and with no cache."""
    rows, lm = (
        _examples(host),
        dspy.LM(f"openai/{model}", model_type="chat", api_base=url, api_key="-", cache=False),
    )
    with dspy.context(lm=lm, adapter=PlainAdapter(), disable_history=True):
        evaluate, program = (
            dspy.Evaluate(devset=rows, metric=_metric, num_threads=threads),
            Program(host.description),
        )
        evaluate(program, devset=rows[:50])
        began = time.monotonic()
        evaluate(program)
    return time.monotonic() - began


def _context(host: Host) -> Any:
    return dspy.context(lm=dspy.LM("openai/never-called", cache=False), adapter=HostAdapter(host))


def _examples(host: Host) -> list[Any]:
    return [dspy.Example(**row).with_inputs("text") for row in host.rows]


def _metric(example: Any, prediction: Any, trace: Any = None) -> float:
    return float(prediction.label == example.label)


def _team(signature: Any, demos: list[Any]) -> Json:
    return chain(agent("Solver", signature.instructions, [(demo["text"], demo["label"]) for demo in demos]))


if __name__ == "__main__":
    serve(simba, mipro, knn, seconds)
