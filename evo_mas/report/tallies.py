"""The report's tables, counted from a run's records."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from evo_mas.store.records import ProposalRecord, TeamRecord
from evo_mas.store.run import Run
from genomes.portable import private_entries
from landscape.points import ROUNDING


@dataclass(frozen=True)
class OperatorTally:
    name: str
    proposed: int
    scored: int
    improved: int  # scored above their parents
    ancestors: int  # of the selected team, itself included
    gain: float | None  # of scored children over their parents, on the same rows
    tokens: int


def ancestry(run: Run, team: str) -> list[TeamRecord]:
    """A team and all that it descends from, oldest first."""
    found: dict[str, TeamRecord] = {}
    waiting = [team]
    while waiting:
        record = run.teams.get(waiting.pop(0))
        if record and record.id not in found:
            found[record.id] = record
            waiting += record.parents
    parents_first = list(found.values())[::-1]
    return sorted(parents_first, key=lambda record: record.generation)


def operator_tallies(run: Run) -> list[OperatorTally]:
    """Those that paid come first. A child of several operators counts for each, and they share its tokens."""
    lineage = ancestry(run, run.record.selected)
    ancestors = Counter(name for team in lineage for name in team.operator.split("+"))
    by_operator: dict[str, list[ProposalRecord]] = defaultdict(list)
    for proposal in run.proposals:
        for name in proposal.operator.split("+"):
            by_operator[name].append(proposal)
    tallies = []
    for name, proposals in by_operator.items():
        gains = [
            p.score - p.parent_score for p in proposals if p.score is not None and p.parent_score is not None
        ]
        tallies.append(
            OperatorTally(
                name,
                proposed=len(proposals),
                scored=sum(proposal.decision != "rejected" for proposal in proposals),
                improved=sum(gain > ROUNDING for gain in gains),
                ancestors=ancestors[name],
                gain=fmean(gains) if gains else None,
                tokens=round(sum(p.tokens / len(p.operator.split("+")) for p in proposals)),
            )
        )
    return sorted(tallies, key=lambda tally: (-tally.ancestors, -tally.improved, tally.name))


def as_decided(run: Run) -> list[ProposalRecord]:
    """CEPO records a step's proposals as they were written, but judges them best first.

    Each winner is the parent of those judged after it, which gives their order back.
    """
    if run.record.mode != "cepo":
        return run.proposals
    made_from = {(p.generation, p.child): p.parent for p in run.proposals if p.decision == "accepted"}

    def place(proposal: ProposalRecord) -> tuple[int, int, bool]:
        parent, earlier = proposal.parent, set()
        while (proposal.generation, parent) in made_from and parent not in earlier:
            earlier.add(parent)
            parent = made_from[proposal.generation, parent]
        return proposal.generation, len(earlier), proposal.decision == "accepted"

    return sorted(run.proposals, key=place)


def failure_tallies(run: Run) -> list[tuple[str, int, int]]:
    """Each kind of failure, with the dev answers and the teams that had it. The commonest comes first."""
    answers: Counter[str] = Counter()
    teams: Counter[str] = Counter()
    for team in run.teams.values():
        kinds = +Counter({**team.failures, "no readable answer": round(team.unreadable * team.rows)})
        answers.update(kinds)
        teams.update(list(kinds))
    return [(kind, number, teams[kind]) for kind, number in answers.most_common()]


def flat_settings(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Dotted names with their values. Those left unset are left out."""
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        value = value[0] if len(value) == 1 else dict(enumerate(value, 1))
    if isinstance(value, dict):
        if path.endswith(".extra_body"):  # some gateways take a key there, and a report is for sharing
            value = value | dict.fromkeys(private_entries(value), "(not shown)")
        for key, item in value.items():
            yield from flat_settings(item, f"{path}.{key}" if path else key)
    elif value not in (None, "", []):
        yield path, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
