"""CPU time to read a usual reply, and to score a hostile one of 1 MB.

python -m experiments.scoring_speed
"""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from evo_mas.tasks.metrics.extract import extract_answer
from evo_mas.tasks.metrics.registry import make_metric
from evo_mas.tasks.rows import Question, Row
from experiments.agreement import no_model
from experiments.benchmark.files import table
from genomes.interface import TaskInterface

LABELS = ("card", "card_arrival", "refund")
QUESTION = Question({"options": "A. one\nB. two\nC. three\nD. four"})
WORKING = "Three boxes of six make eighteen in all.\n" * 4
# For each metric, a reply in its answer format and the gold answer.
USUAL = {
    "label": ("refund", "refund"),
    "tags": ("card, refund", ("card", "refund")),
    "contains": (WORKING + "It is in Paris.", "Paris"),
    "choice": (WORKING + "Answer: B", "B"),
    "number": (WORKING + "Answer: 18", "18"),
    "math": (WORKING + "\\boxed{18}", "18"),
    "exact": (WORKING + "Answer: Paris", "Paris"),
    "f1": (WORKING + "Answer: Paris", "Paris"),
    "json": ('{"city": "Paris"}', {"city": "Paris"}),
    "code": ("```python\ndef f():\n    return 1\n```", "assert f() == 1"),
}
# An opening, then a piece repeated to the end.
SHAPES = {
    "prose": ("", WORKING),
    "digits": ("Answer: ", "9"),
    "groups": ("1", ",00"),
    "spaces": ("Answer", " "),
    "newlines": ("Answer:", "\n"),
    "stars": ("Answer: ", "*"),
    "markers": ("", "Answer: "),
    "open boxes": ("", "\\boxed{"),
    "open text": ("", "\\text{"),
    "open maths": ("", "\\("),
    "dollars": ("", "$\\"),
    "open braces": ("", "{"),
    "open string": ('{"', '\\"'),
    "objects": ("", '{"a":1} '),
    "nesting": ("", '{"a":'),
    "fences": ("", "```\n"),
    "backticks": ("", "`"),
    "tildes": ("", "~"),
    "labels": ("", "not card, refund\n"),
    "letters": ("", "(A) or "),
    "accents": ("a", "\u0315\u0300"),
    "marked numbers": ("Antwort: ", "1.000,"),
    "scales": ("1", "\u4e07"),
    "negations": ("", "\u4e0d\u662f"),
    "think": ("", "<think>"),
}


def megabyte(shape: tuple[str, str], share: float = 1) -> str:
    opening, piece = shape
    return opening + piece * int(share * 1_000_000 / len(piece))


def seconds(work: Callable[[], object], times: int = 1) -> float:
    started = time.process_time()
    for _ in range(times):
        work()
    return (time.process_time() - started) / times


def measure(name: str) -> list[str]:
    reply, gold = USUAL[name]
    metric, row = make_metric(name, labels=LABELS), Row("", QUESTION, gold)
    interface = TaskInterface(extractor=metric.extractor, labels=LABELS)
    usual = seconds(partial(extract_answer, reply, interface, QUESTION), 20_000)

    def cost(shape: str, share: float = 1) -> float:
        hostile = megabyte(SHAPES[shape], share)
        return seconds(lambda: asyncio.run(metric.score(hostile, row, no_model)))

    worst, shape = max((cost(shape), shape) for shape in SHAPES)
    return [name, f"{usual * 1e6:.1f}", shape, f"{worst * 1e3:.0f}", f"{cost(shape, 4) * 1e3:.0f}"]


def main() -> None:
    header = ["Metric", "Usual reply, microseconds", "Slowest shape", "1 MB, ms", "4 MB, ms"]
    print(table(header, [measure(name) for name in USUAL]))


if __name__ == "__main__":
    main()
