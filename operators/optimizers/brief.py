"""How every optimizer asks for a new prompt, and reads the reply."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from genomes.trace import Outcome
from operators.admissibility import LONG_PROMPT
from operators.clipping import clip
from operators.optimizers.cases import images_of
from operators.prompts import with_addition
from operators.rewriting import read_prompt

Message = dict[str, Any]

# Writing out a long prompt again costs more than the rest of the call, and may not fit the reply.
_EDITS = (
    "The prompt is long: change only what has to change. Reply with edits, each either "
    "<old>an exact passage</old><new>its replacement</new> or <add>text for the end</add>. "
    "Only if that cannot work, reply with the whole edited prompt in <prompt> tags."
)
_EDIT = re.compile(r"<old>(.*?)</old>\s*<new>(.*?)</new>|<add>(.*?)</add>", re.DOTALL)
_ECHOES = ("an exact passage", "text for the end")


@dataclass(frozen=True)
class Brief:
    """What the optimizer model needs to know of the prompt that it edits."""

    description: str
    agent: str | None  # None: the coordinator
    guidance: str
    max_chars: int
    keep: tuple[str, ...] = ()  # passages that a rewrite has to leave in
    images: bool = False

    def request(self, current: str, *sections: str, cases: Sequence[Outcome] = ()) -> list[Message]:
        """The opening messages about `current`. `cases` only lend their images."""
        owner = "shared by all agents" if self.agent is None else f"of the agent {self.agent}"
        opening = f"Task: {self.description}\nPrompt {owner}:\n<current_prompt>\n{current}\n</current_prompt>"
        text = "\n".join(section for section in (opening, *sections) if section)
        content: str | list[dict[str, Any]] = text
        if self.images and (urls := images_of(cases, self.agent)):
            pictures = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
            content = [{"type": "text", "text": text}, *pictures]
        system = [{"role": "system", "content": self.guidance}] if self.guidance else []
        return [*system, {"role": "user", "content": content}]

    def reply_format(self, current: str) -> str:
        lines = [f"Leave this in, word for word: {clip(text, 200)}" for text in self.keep if text in current]
        limits = f"Do not quote the cases. Stay under {max(self.max_chars, len(current))} characters."
        form = _EDITS if len(current) >= LONG_PROMPT else "Reply with only the new prompt in <prompt> tags."
        return "\n".join([*lines, f"{limits} {form}"])


def read_rewrite(current: str, reply: str | None) -> str | None:
    """The prompt that `reply` makes of `current`; None when it is junk or changes nothing."""
    if reply is None:
        return None
    edits = read_edits(reply)
    rewritten = _apply(current, edits) if edits else read_prompt(reply)
    return rewritten if rewritten and rewritten.strip() != current.strip() else None


def read_edits(reply: str) -> list[tuple[str, str]]:
    """Each edit's old passage, which is empty for an addition, and its new text."""
    edits = ((old.strip(), (new or added).strip()) for old, new, added in _EDIT.findall(reply))
    return [(old, new) for old, new in edits if old not in _ECHOES and new not in _ECHOES and (old or new)]


def _apply(prompt: str, edits: Sequence[tuple[str, str]]) -> str:
    for old, new in edits:
        if not old:
            prompt = with_addition(prompt, new)
            continue
        # Models reflow what they quote. A passage that is absent or ambiguous is left alone.
        places = list(re.finditer(r"\s+".join(map(re.escape, old.split())), prompt))
        if len(places) == 1:
            prompt = prompt[: places[0].start()] + new + prompt[places[0].end() :]
    return prompt
