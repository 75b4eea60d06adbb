"""Retrieval over the paragraphs of all the questions in a HotpotQA file."""

import json
from functools import cache
from pathlib import Path

from genomes.genome import WorkedExample
from genomes.retrieval import Pool

RESULTS = 3


@cache
def _paragraphs() -> Pool:
    text = Path(__file__).with_name("hotpot.json").read_text(encoding="utf-8")
    rows = json.loads(text) if text.lstrip().startswith("[") else map(json.loads, text.strip().split("\n"))
    by_title = {title: "".join(sentences) for row in rows for title, sentences in row["context"]}
    return Pool(WorkedExample(f"{title}: {paragraph}", "", title) for title, paragraph in by_title.items())


def search_paragraphs(query: str) -> str:
    """The encyclopedia paragraphs that best match a query.

    Args:
        query: A name or a few key words.
    """
    return "\n\n".join(paragraph.input for paragraph, _ in _paragraphs().nearest(query, RESULTS))
