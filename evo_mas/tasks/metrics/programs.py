"""The `code` metric: a Python program passes the row's tests, in a sandbox."""

import ast
import re
import textwrap
import warnings
from collections.abc import Mapping
from typing import Any

from evo_mas.models.call import Caller
from evo_mas.models.reasoning import without_reasoning
from evo_mas.tasks.metrics.metric import UNREADABLE, Metric, accepted
from evo_mas.tasks.metrics.read_code import read_code
from evo_mas.tasks.metrics.sandbox import SandboxLimits, check_sandbox, run_tests
from evo_mas.tasks.metrics.workers import in_worker
from evo_mas.tasks.rows import Row
from genomes.trace import Score

_PARTS = ("tests", "prompt", "entry_point", "setup", "solution")
_CALLED = re.compile(r"\b(\w+)\(")
_FUTURE = re.compile(r"^from __future__ import .*\n", re.MULTILINE)


class Code(Metric):
    extractor = "code"
    answer_format = "End your reply with the complete Python code in one ```python block."
    slow = True

    def __init__(self, limits: SandboxLimits | None = None) -> None:
        self._limits = limits or SandboxLimits()

    def check(self) -> None:
        check_sandbox()

    async def score(self, reply: str, row: Row, call: Caller) -> Score:
        gold = _parts(row.gold)
        code = read_code(without_reasoning(reply), [gold["entry_point"], *_CALLED.findall(gold["tests"])])
        if code is None:
            return UNREADABLE
        # Setup follows the program, as it may build on the program's classes.
        steps = {"program": _program(code, gold), "setup": gold["setup"], "tests": gold["tests"]}
        fault = await in_worker(run_tests, steps, gold["entry_point"], self._limits)
        return Score(float(fault is None), code, fault or "")

    def gold_problem(self, row: Row) -> str | None:
        gold = _parts(row.gold)
        try:
            tests = _parse(gold["tests"])
        except (SyntaxError, ValueError) as error:
            return f"the tests are not valid Python: {error}"
        if not any(isinstance(node, ast.Assert | ast.Call) for node in ast.walk(tests)):
            return "the tests are empty or check nothing"
        if not gold["entry_point"] and all(map(_never_runs, tests.body)):
            return "the tests are defined but never called: call them, or give an entry_point"
        return None

    def gold_text(self, row: Row) -> str:
        return f"Code that passes these tests:\n{_parts(row.gold)['tests'].strip()}"

    def demonstration(self, row: Row) -> str | None:
        gold = _parts(row.gold)
        if not gold["solution"].strip():
            return None
        body_only = gold["solution"][0].isspace()
        return f"```python\n{((gold['prompt'] if body_only else '') + gold['solution']).strip()}\n```"


def _parts(gold: Any) -> dict[str, str]:
    given = gold if isinstance(gold, Mapping) else {"tests": gold}
    return {part: "\n".join(accepted(given.get(part))).replace("\r\n", "\n") for part in _PARTS}


def _program(code: str, gold: dict[str, str]) -> str:
    """The prompt's imports and helpers, then the code, be it a whole function or only its body."""
    prompt = gold["prompt"]
    if not prompt or not _is_python(prompt + "\n    pass"):
        return textwrap.dedent(code)
    definition = f"def {gold['entry_point']}(" if gold["entry_point"] else "def "
    if any(line.startswith(definition) for line in textwrap.dedent(code).splitlines()):
        code = textwrap.dedent(code)
        return "".join(_FUTURE.findall(code)) + f"{prompt.rstrip()}\n    pass\n\n{_FUTURE.sub('', code)}"
    return f"{prompt.rstrip()}\n{_indented(code)}"


def _indented(body: str) -> str:
    """A reply often loses its first line's indentation, and some bodies are written flush left."""
    first, *rest = (line for line in body.splitlines() if line.strip())
    if first[0].isspace():
        return body
    least = min((len(line) - len(line.lstrip()) for line in rest), default=0)
    only_first_lost = least and not (first.rstrip().endswith(":") and rest[0][4:5].strip())
    return f"    {body}" if only_first_lost else textwrap.indent(body, "    ")


def _never_runs(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.FunctionDef):
        return not statement.name.startswith("test") or bool(statement.args.args)
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _is_python(source: str) -> bool:
    try:
        _parse(source)
    except (SyntaxError, ValueError):
        return False
    return True


def _parse(source: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # such as invalid escapes in strings
        return ast.parse(source)
