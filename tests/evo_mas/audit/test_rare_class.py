"""Whole runs in a simulated world where one payment in ten is fraud."""

import json
import random
import re

import evo_mas
from evo_mas.audit.wording import audit_sentences

# By prompt: the chances to flag a fraud, and to flag another payment.
TEAMS = {"Guess.": (0.5, 0.3), "Flag only sure cases.": (0.55, 0.0), "Flag every doubt.": (0.99, 0.12)}
ROWS = [{"payment": f"payment {n}", "kind": "fine" if n % 10 else "fraud"} for n in range(900)]


async def service(body):
    prompt = next((prompt for prompt in TEAMS if prompt in body["messages"][0]["content"]), "Guess.")
    number = int(re.findall(r"\d+", body["messages"][-1]["content"])[-1])
    flagged = random.Random(f"{prompt}{number}").random() < TEAMS[prompt][number % 10 > 0]
    return {
        "choices": [{"message": {"content": "fraud" if flagged else "fine"}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 50, "completion_tokens": 1},
    }


def run(folder, **settings):
    folder.mkdir()
    files = [folder / f"{place}.json" for place in range(len(TEAMS))]
    for file, prompt in zip(files, TEAMS, strict=True):
        file.write_text(json.dumps({"agents": [{"role": "Checker", "prompt": prompt}]}))
    task = {"description": "Find fraud.", "data": ROWS, "input": "payment", "answer": "kind", **settings}
    search = {
        "start": list(map(str, files)),
        "generations": 0,
        "without": ["cheap_start", "retrieval", "no_call"],
    }
    tables = {"model": {"name": "m", "temperature": 0}, "search": search, "budget": {"calls": 20_000}}
    split = {"train": 100, "dev": 300, "audit": 500}
    return evo_mas.run(
        {"task": task | {"split": split}, **tables}, folder / "run", transport=service, report=False
    )


def test_a_recall_floor_changes_the_team_and_holds_on_held_out_rows(tmp_path):
    plain, floored = run(tmp_path / "plain"), run(tmp_path / "floored", floors={"recall:fraud": 0.9})
    assert plain.recommended.team.agents[0].prompt == "Flag only sure cases."
    assert floored.recommended.team.agents[0].prompt == "Flag every doubt."
    assert floored.audit.subject.floors[0].held
    assert "floor of 90% on recall:fraud holds" in " ".join(audit_sentences(floored.audit))


def test_the_verdict_names_a_floor_that_no_team_holds(tmp_path):
    finished = run(tmp_path / "strict", floors={"recall:fraud": 0.9, "precision:fraud": 0.9})
    headline = audit_sentences(finished.audit)[0]
    assert "does not hold the floor" in headline
    assert "deploy it" not in headline
