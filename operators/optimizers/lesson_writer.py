"""Asks the optimizer model for one lesson, and reads the reply."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from genomes.genome import Lesson
from genomes.trace import Outcome
from operators.lessons import identity, sentences
from operators.optimizers.brief import Brief, read_edits
from operators.optimizers.cases import show_cases
from operators.rewriting import Ask, is_junk, read_prompt

LONGEST = 400  # characters
LONGEST_ANSWER = 80  # characters, of an answer that a rule may name
MOST_FROM_A_REPLY = 3
_FORMAT = "Reply with only that sentence, between <add> and </add>."


@dataclass(frozen=True)
class LessonWriter:
    brief: Brief
    ask: Ask
    has_labels: bool = False  # then one case's answer is other inputs' too

    async def from_failures(
        self, prompt: str, lessons: Sequence[Lesson], failures: Sequence[Outcome], tag: str
    ) -> list[str]:
        current = "\n".join([prompt, *(f"- {lesson.text}" for lesson in lessons)])
        golds = {case.gold for case in failures}
        is_shared = len(golds) == 1 and (self.has_labels or len(failures) > 1)
        if is_shared and 0 < len(gold := golds.pop()) <= LONGEST_ANSWER:
            # Unless it is spelt out, a small model describes the cases and never names the answer.
            rule = (
                f'Each of them needs the answer "{gold}". Write one short rule for new inputs of the same '
                f'kind, such as: If the input is about (what they have in common), answer "{gold}".'
            )
        else:
            rule = (
                "Write one short rule that leads to the expected answer here and on new inputs of the same "
                "kind: say what such inputs are about, and what to answer or do."
            )
        instruction = f"The agent got these cases wrong. {rule} Do not quote the cases. {_FORMAT}"
        cases = show_cases(failures, self.brief.agent)
        request = self.brief.request(current, cases, instruction, cases=failures)
        return read_lessons(current, await self.ask(request, tag=tag))

    async def shorter(self, lesson: Lesson, tag: str) -> str | None:
        instruction = f"Shorten this rule to as few words as keep its meaning. {_FORMAT}"
        found = read_lessons(
            lesson.text,
            await self.ask(replace(self.brief, guidance="").request(lesson.text, instruction), tag=tag),
        )
        return found[0] if len(found) == 1 else None


def read_lessons(current: str, reply: str | None) -> list[str]:
    """What a reply adds to `current`, whether it gives edits, the whole prompt or a bare sentence."""
    if not reply:
        return []
    edits, whole = read_edits(reply), read_prompt(reply)
    if edits or whole:
        texts = [part for _, new in edits for part in _lessons_in(new)] or sentences(whole or "")
    else:  # small models drop the tags, or leave one open
        bare = re.sub(r"</?add>", "", reply).strip()
        texts = [bare] if "\n" not in bare and sentences(bare) else []
    known = {identity(sentence) for sentence in sentences(current)}
    new = {identity(text): text for text in texts if len(text) <= LONGEST and not is_junk(text)}
    return [text for name, text in new.items() if name not in known and text not in current][
        :MOST_FROM_A_REPLY
    ]


def _lessons_in(added: str) -> list[str]:
    """A line is one lesson even if it has two sentences: the second often leans on the first."""
    return [" ".join(parts) for line in added.splitlines() if (parts := sentences(line))]
