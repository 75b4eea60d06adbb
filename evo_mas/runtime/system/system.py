"""A user's own multi-agent system: named prompts, and a function that answers with them."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

from evo_mas.errors import InputError
from evo_mas.runtime.code_version import code_version
from evo_mas.tasks.rows import Question
from genomes.genome import MAX_AGENTS, PromptSet
from operators.admissibility import kept_spans, strip_keep


class System:
    """Pass one as `evo_mas.run(task, out, system=...)`, or name it as `system` under [cepo].

    `function(prompts, question, client)`, sync or async, returns the answer as text, or a `Trace` whose steps
    are model calls that it made itself. Each of `prompts` arrives with the coordinator in front of it,
    but for those named in `not_agents`, such as a tool's description.
    List the prompts in the order in which their agents first work.

    `timeout` is the function's own seconds on one row, without its waits for `client`, and `max_calls` the
    model calls that it may make on one row. Past either, the row scores zero.
    """

    def __init__(
        self,
        prompts: Mapping[str, str],
        function: Callable[..., Any],
        *,
        coordinator: str = "",
        not_agents: Collection[str] = (),
        timeout: float = 300.0,
        max_calls: int = 100,
    ) -> None:
        if not isinstance(prompts, Mapping) or not 1 <= len(prompts) <= MAX_AGENTS:
            raise InputError(f"a system needs a mapping of 1 to {MAX_AGENTS} names to prompts")
        for name, prompt in prompts.items():
            if not (name and isinstance(name, str) and isinstance(prompt, str)):
                raise InputError(f"a system's prompts and their names must be text; check {name!r}")
        marked = {not_agents} if isinstance(not_agents, str) else set(not_agents)
        if unknown := sorted(marked.difference(prompts)):
            raise InputError(f"not_agents names {unknown[0]!r}, but the prompts are: {', '.join(prompts)}")
        if not (timeout > 0 and max_calls > 0):
            raise InputError("a system's timeout and max_calls must be positive")
        try:
            inspect.signature(function).bind("prompts", "question", "client")
        except TypeError:
            raise InputError(
                "a system's function must take three arguments: prompts, question, client"
            ) from None
        self.function, self.timeout, self.max_calls = function, timeout, max_calls
        self.version = f"{code_version(function)}-{timeout:g}-{max_calls}"  # all three shape its traces
        plain = tuple((name, strip_keep(prompt)) for name, prompt in prompts.items())
        self.baseline = PromptSet(plain, strip_keep(coordinator), tuple(sorted(marked)))
        self.keep = tuple(span for text in (coordinator, *prompts.values()) for span in kept_spans(text))

    def __call__(self, prompts: Mapping[str, str], question: Question, client: Any) -> Any:
        return self.function(prompts, question, client)

    @property
    def is_async(self) -> bool:
        return any(map(inspect.iscoroutinefunction, (self.function, type(self.function).__call__)))
