"""Ask the user where several readings of the data fit."""

import json
import shlex
from collections.abc import Mapping, Sequence

from evo_mas.errors import InputError
from operators.clipping import clip

Suggestion = tuple[Mapping[str, str | Sequence[str]], str]  # [task] settings, and what they would mean
_CHOICES_SHOWN = 12


def undecided(doubt: str, choices: Sequence[Suggestion]) -> InputError:
    """Lists each choice as options of `init`, and the first as settings too."""
    lines = [
        f"  {_options(settings)}" + (f"    # {clip(' '.join(meaning.split()), 70)}" if meaning else "")
        for settings, meaning in choices[:_CHOICES_SHOWN]
    ]
    if (more := len(choices) - _CHOICES_SHOWN) > 0:
        lines.append(f"  and {more:,} more")
    first = ", ".join(
        f"{name} = {json.dumps(one, ensure_ascii=False)}" for name, one in choices[0][0].items()
    )
    return InputError("\n".join([f"{doubt} Pick one for `init`:", *lines, f"Or in [task], such as: {first}"]))


def _options(settings: Mapping[str, str | Sequence[str]]) -> str:
    return " ".join(
        f"--{name} {shlex.quote(one)}"
        for name, value in settings.items()
        for one in ([value] if isinstance(value, str) else value)
    )
