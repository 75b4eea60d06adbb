"""Proposals that change what agents are told: rewrites from failures, and the spread of their lessons."""

from dataclasses import replace

from evo_mas.search.coevolve.operator_context import TOO_COSTLY, Proposal, Workbench, failed
from genomes.genome import Genome
from genomes.trace import Outcome
from operators import lessons
from operators.admissibility import COORDINATOR
from operators.optimizers.brief import Brief, read_rewrite
from operators.optimizers.reflection import reflect
from operators.reshaping import with_twins
from operators.space import pick, shuffled

FAILURES_SHOWN = 6
FEWEST_ROWS, MOST_ROWS = 10, 40  # train rows tried for one rewrite: more, where failures are rare
ROUNDS = 5  # rewrites in a row before the child meets dev: one alone gains too little for a race to see
LONGEST_SERIES = 24  # calls one after another; a deep team's series would keep the whole search waiting
MISSES = 2  # rounds without a gain that end a series
CARRIED = 3
GATE = 0.15  # the share of the shown failures that a rewrite must mend
TIDY_FROM = 200  # characters that a series has added
SHORTEN_FROM = 300  # characters


async def rewrite(bench: Workbench) -> Proposal:
    team, learnt = bench.parent.team, list[str]()
    node, result = _target(bench, team), Proposal(None, "the team failed no train row that was tried")
    name = None if node is None else team.names[node]
    unmended: list[Outcome] = []
    misses = 0
    rows = int(max(FEWEST_ROWS, 4 / max(1 - bench.parent.scores.mean(), 4 / MOST_ROWS)))
    for round_number in range(ROUNDS):
        # With room to spare for the round itself, or the child would be paid for and then lost.
        if not bench.can_finish(bench.forecast(team) * 1.15, -rows - FAILURES_SHOWN):
            result = result if round_number else Proposal(None, TOO_COSTLY)
            break
        if bench.meter.rounds > LONGEST_SERIES:
            break
        fresh = failed(await bench.explore(team, FAILURES_SHOWN - len(unmended), rows))
        if not fresh:
            break
        attempt, again = await _rewritten(
            bench, team, name, [*fresh, *unmended][:FAILURES_SHOWN], str(round_number)
        )
        # Failures that are already paid for get a second showing, but no third.
        unmended = [outcome for outcome in failed(again) if outcome.row in {o.row for o in fresh}][:CARRIED]
        if attempt.genome:
            team, learnt = attempt.genome, [*learnt, *attempt.lessons]
            result = replace(attempt, lessons=tuple(learnt))
            # Agents that share a role can swap names when one of them changes.
            name = name and team.names[[agent.prompt for agent in team.agents].index(attempt.text)]
            continue
        misses += 1
        result = result if result.text else attempt
        if misses == MISSES:
            break
    return await _tidied(bench, result, name)


async def _tidied(bench: Workbench, grown: Proposal, name: str | None) -> Proposal:
    """Rewrites pile up words, which every later call would pay for."""
    longest = max(len(agent.prompt) for agent in bench.parent.team.agents)
    if not grown.genome or len(grown.text) < longest + TIDY_FROM:
        return grown
    short = await _shortened(bench, grown.genome, name)
    if not short.genome or bench.session.rules.violation(grown.genome, short.genome):
        return grown
    return short


async def _rewritten(
    bench: Workbench, team: Genome, name: str | None, failures: list[Outcome], tag: str
) -> tuple[Proposal, list[Outcome]]:
    rules, target, current = bench.session.rules, name or COORDINATOR, _prompt(team, name)
    text = await reflect(
        current,
        failures,
        agent=name,
        description=bench.space.description,
        guidance=bench.guidance["coordinator" if name is None else "executor"],
        ask=bench.ask,
        tag=tag,
        max_chars=rules.limit(name),
        keep=rules.kept(current),
        images=bench.session.config.cepo.show_images,
    )
    if text is None:
        return Proposal(None, "the optimizer's reply held no usable prompt", target), []
    child = _with_prompt(bench, team, name, text)
    if violation := rules.violation(team, child):
        return Proposal(None, violation, target, text), []
    bench.findings.shown += [outcome.row for outcome in failures]
    again = await bench.try_rows(child, bench.rows_of(failures))
    before = sum(outcome.score.value for outcome in failures)
    if sum(outcome.score.value for outcome in again) - before < GATE * (len(failures) - before):
        return Proposal(
            None, "it mended too few of the failures that it was shown", target, text, gated=True
        ), again
    return Proposal(child, "", target, text, tuple(lessons.added(current, text))), again


async def spread(bench: Workbench) -> Proposal:
    for donor in (bench.archive.simplest, *shuffled(bench.archive.front, bench.rng)):
        # The simplest team is where lessons are revised, so its list replaces older ones.
        team = bench.taught_by(donor.team, afresh=donor is bench.archive.simplest)
        if team != bench.parent.team:
            return Proposal(team, donor=donor)
    return Proposal(None, "it has every lesson already")


async def shorten(bench: Workbench) -> Proposal:
    team = bench.parent.team
    node = max(bench.free_agents(team), key=lambda node: len(team.agents[node].prompt))
    return await _shortened(bench, team, team.names[node])


async def _shortened(bench: Workbench, team: Genome, name: str | None) -> Proposal:
    rules, current, target = bench.session.rules, _prompt(team, name), name or COORDINATOR
    brief = Brief(bench.space.description, name, "", int(0.7 * len(current)), rules.kept(current), False)
    instruction = (
        f"Shorten the prompt. Keep each rule that can change an answer. {brief.reply_format(current)}"
    )
    text = read_rewrite(current, await bench.ask(brief.request(current, "", instruction)))
    if text is None or len(text) > 0.9 * len(current):
        return Proposal(None, "the optimizer's reply held no shorter prompt", target)
    # Lessons stay lessons in their new wording, and what the agent began with does not become one.
    learnt = lessons.added(bench.space.description, text) if len(team.callers) == 1 else []
    return Proposal(_with_prompt(bench, team, name, text), "", target, text, tuple(learnt))


def _target(bench: Workbench, team: Genome) -> int | None:
    """An agent that answers is the likeliest; None is the coordinator, which one agent has no use for."""
    free = bench.free_agents(team)
    shared = len(team.callers) > 1 and not bench.session.rules.is_frozen(team, None)
    if not free or (shared and bench.rng.random() < 0.2):
        return None
    return pick(free + [node for node in free if node in team.answerers], bench.rng)


def _prompt(team: Genome, name: str | None) -> str:
    return team.coordinator if name is None else team.agents[team.names.index(name)].prompt


def _with_prompt(bench: Workbench, team: Genome, name: str | None, text: str) -> Genome:
    if name is None:
        return bench.session.rules.with_coordinator(team, text)
    node = team.names.index(name)
    return with_twins(team, node, replace(team.agents[node], prompt=text))
