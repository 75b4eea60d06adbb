"""A user's prompt with {{column}} placeholders, as text or as chat messages."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from genomes.genome import Agent, GenomeError, TemplateMessage

# Quotation marks and colons rule out JSON, whose nested objects have double braces too.
_PLACEHOLDER = re.compile(r"""\{\{([^{}"':\n]{1,200})\}\}""")
INSTRUCTING = ("system", "developer")
_ROLES = (*INSTRUCTING, "user", "assistant")


def placeholders(text: str) -> tuple[str, ...]:
    """The names in double braces, in order and once each."""
    return tuple(dict.fromkeys(filter(None, map(str.strip, _PLACEHOLDER.findall(text)))))


def fill(text: str, values: Mapping[str, str]) -> str:
    """In one pass, so that braces in a value stay as they are."""
    return _PLACEHOLDER.sub(lambda found: values.get(found[1].strip(), found[0]), text)


def template_texts(agent: Agent) -> list[str]:
    """The text of each of the template's messages, with the prompt in its place."""
    return [agent.prompt if message.content is None else message.content for message in agent.template]


def agent_placeholders(agent: Agent) -> tuple[str, ...]:
    """What is filled in for this agent. An agent without a template sends braces as they are."""
    return placeholders("\n".join(template_texts(agent)))


def question_position(agent: Agent) -> int | None:
    """The template's message that asks the question: its last user turn, if that has a placeholder."""
    users = [at for at, message in enumerate(agent.template) if message.role == "user"]
    return users[-1] if users and placeholders(template_texts(agent)[users[-1]]) else None


def templated_agent(role: str, messages: Sequence[Mapping[str, Any]]) -> Agent:
    """An agent that sends just these messages. Its prompt is the system message, or the last user turn."""
    for number, message in enumerate(messages, 1):
        is_text = all(isinstance(message.get(key, ""), str) for key in ("content", "name"))
        is_known = set(message) - {"name"} == {"role", "content"} and message["role"] in _ROLES
        if not (is_text and is_known):
            raise GenomeError(
                f'message {number} of the prompt must have a "role" ({", ".join(_ROLES)}), text as its '
                '"content", and no other key but "name"'
            )
    instructions = [at for at, message in enumerate(messages) if message["role"] in INSTRUCTING]
    users = [at for at, message in enumerate(messages) if message["role"] == "user"]
    if not (instructions or users):
        raise GenomeError("the prompt needs a system or a user message")
    slot = instructions[0] if instructions else users[-1]
    template = tuple(
        TemplateMessage(message["role"], None if at == slot else message["content"], message.get("name", ""))
        for at, message in enumerate(messages)
    )
    return Agent(role, messages[slot]["content"], template=template)


def text_message(text: str, fields: Sequence[str]) -> dict[str, str]:
    """Text whose placeholders take in all of the input `fields` is the user turn; other text instructs."""
    named = placeholders(text)
    return {"role": "user" if named and set(fields) <= set(named) else "system", "content": text}


def baseline_agent(
    role: str, prompt: str, messages: Sequence[Mapping[str, Any]], fields: Sequence[str], *, verbatim: bool
) -> Agent:
    """The agent for the prompt that a user runs today: `messages` if it is a chat, else the text `prompt`.

    Text is followed by the answer format, unless it has placeholders or must stay `verbatim`.
    """
    if not (messages or placeholders(prompt) or verbatim):
        return Agent(role, prompt)
    return templated_agent(role, messages or [text_message(prompt, fields)])
