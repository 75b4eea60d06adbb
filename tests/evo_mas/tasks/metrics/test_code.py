import os
import socket

import pytest

from evo_mas import score
from evo_mas.errors import InputError
from evo_mas.tasks.metrics.programs import Code
from evo_mas.tasks.metrics.sandbox import SandboxLimits

TESTS = "assert add(1, 2) == 3"
RIGHT = "def add(a, b):\n    return a + b\n"
COMPLETION = {
    "prompt": 'import math\n\ndef root(x):\n    """The square root, or 0."""\n',
    "entry_point": "root",
    "tests": "def check(candidate):\n    assert candidate(4) == 2\n    assert candidate(-1) == 0",
}


@pytest.fixture(autouse=True)
def sandbox():
    try:
        Code().check()
    except InputError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.mark.parametrize(
    "reply",
    [
        RIGHT,
        f"Here: ```python\n{RIGHT}```\nUse it:\n```python\nprint(add(1, 2))\n```\n```text\n3\n```",
        f"```python\ndef add(a, b): return 0\n```\nNo, rather:\n```\n{RIGHT}",
        "1. Code:\n   ```py\r\n   def add(a, b):\r\n       return a + b\r\n   ```",
        f"{RIGHT}if __name__ == '__main__':\n    input()",
        "```python\ndef plus(a, b): return a + b\n```\n```python\ndef add(a, b): return plus(a, b)\n```",
        "from concurrent.futures import ThreadPoolExecutor\nimport decimal, hashlib, sqlite3\n"
        "def add(*both): return ThreadPoolExecutor().submit(sum, both).result()",
    ],
)
def test_a_right_program_passes(graded, reply):
    result = graded("code", reply, TESTS)
    assert (result.value, result.feedback) == (1, "")


@pytest.mark.parametrize(
    "reply",
    [
        "    if x < 0:\n        return 0\n    return math.sqrt(x)",
        "if x < 0:\n        return 0\n    return math.sqrt(x)",
        "if x < 0:\n    return 0\nreturn math.sqrt(x)",
        "x = max(x, 0)\n    return math.sqrt(x)",
        "return math.sqrt(max(x, 0))",
        "```python\nfrom __future__ import annotations\ndef root(x):\n    return math.sqrt(max(x, 0))\n```",
    ],
)
def test_a_body_or_a_whole_function_completes_the_prompt(reply):
    assert score("code", reply, COMPLETION) == 1


@pytest.mark.parametrize(
    "gold",
    [
        TESTS,
        {"tests": "def check(f):\n    assert f(1, 2) == 3", "entry_point": "add"},
        f"def test_add():\n    {TESTS}",
        f"class TestAdd:\n    def test_it(self):\n        {TESTS}",
        f"import unittest\nclass Sums(unittest.TestCase):\n    def test_it(self):\n        {TESTS}",
    ],
)
def test_tests_of_every_style_are_run(graded, gold):
    wrong = graded("code", "def add(a, b): return 0", gold)
    assert wrong.value == 0
    assert "AssertionError" in wrong.feedback
    assert "== 3" in wrong.feedback
    assert score("code", RIGHT, gold) == 1


@pytest.mark.parametrize(
    "program",
    [RIGHT + "import sys; sys.exit(0)", RIGHT + "import os; os._exit(0)", "def add(a, b): raise SystemExit"],
)
def test_an_early_exit_is_no_pass(graded, program):
    result = graded("code", program, TESTS)
    assert (result.value, result.feedback) == (0, "The program exited before the tests finished.")


def test_no_files_environment_or_network(graded, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_SETTING", "private")
    (tmp_path / "mine.txt").write_text("private")
    with socket.create_server(("127.0.0.1", 0)) as server:
        tests = (
            f"assert not os.path.exists({str(tmp_path / 'mine.txt')!r})\n"
            f"assert not os.path.exists({__file__!r})\n"
            "assert not os.environ\n"
            f"assert socket.socket().connect_ex({server.getsockname()!r})"
        )
        result = graded("code", "import os, socket", tests)
    assert (result.value, result.feedback) == (1, "")


@pytest.mark.parametrize(
    ("excess", "words"),
    [
        ("while True: pass", "out of time"),
        ("import time; time.sleep(60)", "out of time"),
        ("bytearray(2 << 30)", "MemoryError"),
        ("print('x' * (2 << 20))", "too large"),
        ("for n in range(40): open(str(n), 'wb', 0).write(bytes(1 << 19))", "No space"),
        ("open('/outside', 'w')", "Read-only"),
        ("import os; os.fork()", "PermissionError"),
    ],
)
def test_limits(graded, excess, words):
    limits = SandboxLimits(seconds=1) if "time" in words else SandboxLimits()
    result = graded(Code(limits), RIGHT + excess, TESTS)
    assert result.value == 0
    assert words in result.feedback


def test_without_a_sandbox_nothing_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="apt install bubblewrap"):
        Code().check()
    with pytest.raises(InputError, match="apt install bubblewrap"):
        score("code", f"open({str(tmp_path / 'ran')!r}, 'w')", TESTS)
    assert not (tmp_path / "ran").exists()


def test_a_sandbox_that_cannot_start_is_no_wrong_answer(tmp_path, monkeypatch):
    Code().check()
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: no namespace' >&2\nexit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"no namespace.*user namespaces"):
        Code().check()
