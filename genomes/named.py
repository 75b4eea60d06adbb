"""The standard recipes as teams. Rounds are unrolled, since a team has no cycles."""

import random
from collections.abc import Callable
from itertools import combinations, pairwise, product

from genomes.genome import Agent, Edge, Genome, GenomeError
from genomes.interface import TaskInterface
from genomes.roles import DECIDER, VOTE, decision_prompt, role_pool, role_prompt

_STEPWISE = "Think step by step before you answer."
_SAMPLES = 5
_DEBATERS = 3
_GRAPH_AGENTS = 5


def _agent(role: str, description: str, instruction: str, sees: tuple[str, ...] | None = None) -> Agent:
    return Agent(role, f"{description}\n{instruction}".strip(), sees=sees)


def _zero_shot(description: str, _: TaskInterface) -> Genome:
    return Genome.build([Agent("Solver", description)])


def _chain_of_thought(description: str, _: TaskInterface) -> Genome:
    return Genome.build([_agent("Solver", description, _STEPWISE)])


def _complex_chain_of_thought(description: str, _: TaskInterface) -> Genome:
    thorough = "Think step by step, in many small steps, one to a line. Skip none, and check the result."
    return Genome.build([_agent("Solver", description, thorough)])


def _self_consistency(description: str, _: TaskInterface) -> Genome:
    agents = [*[_agent("Solver", description, _STEPWISE)] * _SAMPLES, Agent(VOTE, vote=True)]
    return Genome.build(agents, [(node, _SAMPLES) for node in range(_SAMPLES)])


def _progressive_hints(description: str, _: TaskInterface) -> Genome:
    hinted = _agent("Hinted Solver", description, f"Earlier answers are hints, and may be wrong. {_STEPWISE}")
    return Genome.build([_agent("Solver", description, _STEPWISE), hinted, hinted], combinations(range(3), 2))


def _debate(description: str, _: TaskInterface) -> Genome:
    opening = _agent("Debater", description, f"Argue for the answer that you find best. {_STEPWISE}")
    rebuttal = _agent(
        "Rebutter", description, "Test each debater's argument, then keep or change the answer."
    )
    judge = _agent("Judge", description, "Read the debate and give the answer with the best argument.")
    first, second = range(_DEBATERS), range(_DEBATERS, 2 * _DEBATERS)
    edges = [*product(first, second), *product(second, [2 * _DEBATERS])]
    return Genome.build([*[opening] * _DEBATERS, *[rebuttal] * _DEBATERS, judge], edges)


def _blender(description: str, _: TaskInterface) -> Genome:
    approaches = ("Answer directly, with one reason.", _STEPWISE, "Rule out wrong answers, then answer.")
    agents = [_agent(f"Candidate {n}", description, approach) for n, approach in enumerate(approaches, 1)]
    agents.append(_agent("Ranker", description, "Compare the candidates in pairs and rank them, best first."))
    agents.append(_agent("Fuser", description, "Merge the two best-ranked candidates into one answer."))
    return Genome.build(agents, [*product(range(3), (3, 4)), (3, 4)])


def _predictor_reflector(description: str, _: TaskInterface) -> Genome:
    reflect = "Look for mistakes in the prediction. Correct it if you find one, and keep it otherwise."
    agents = [_agent("Predictor", description, _STEPWISE), _agent("Reflector", description, reflect)]
    return Genome.build(agents, [(0, 1)])


def _chatdev(description: str, _: TaskInterface) -> Genome:
    """A chain of phases, each of which hears only the one before it, and the work that it changes."""
    phases = [
        ("Chief Executive", "State what is asked for, and what a good result must do. Do not solve it."),
        ("Technology Officer", "Choose the method that meets those demands, and outline it."),
        ("Programmer", "Follow the outline and write a complete solution."),
        ("Reviewer", "Read the solution and name its most serious fault, or say that it has none."),
        ("Tester", "Try the solution on the input and on edge cases, and report what fails."),
        ("Reviser", "Mend the solution where the review or the tests found a fault, and give it whole."),
    ]
    agents = [_agent(role, description, duty) for role, duty in phases]
    return Genome.build(agents, [*pairwise((0, 1, 2, 3, 5)), *pairwise((2, 4, 5)), (2, 5)])


def _metagpt(description: str, _: TaskInterface) -> Genome:
    """Each role writes a document of a fixed form, and reads the documents that it subscribes to."""
    roles = [
        ("Product Manager", "Write the requirements under the headings Goal, Inputs and Constraints."),
        ("Architect", "Write a design that meets them, under the headings Approach, Parts and Risks."),
        ("Project Manager", "Turn the design into a numbered list of tasks, in the order to do them."),
        ("Engineer", "Do the tasks as designed and write a complete solution."),
        ("QA Engineer", "Check the solution against each requirement, mend what fails, and give it whole."),
    ]
    agents = [_agent(role, description, duty) for role, duty in roles]
    return Genome.build(agents, [*pairwise(range(5)), (0, 2), (1, 3), (0, 4)])


def _graph(description: str, interface: TaskInterface, edges: list[Edge]) -> Genome:
    roles = role_pool(description, interface.extractor)[: _GRAPH_AGENTS - 1]
    agents = [Agent(role.name, role_prompt(role, description)) for role in roles]
    return Genome.build([*agents, Agent(DECIDER, decision_prompt(description))], edges)


def _complete_graph(description: str, interface: TaskInterface) -> Genome:
    return _graph(description, interface, list(combinations(range(_GRAPH_AGENTS), 2)))


def _random_graph(description: str, interface: TaskInterface) -> Genome:
    """One fixed draw, so that the name always means the same team."""
    draw, last = random.Random(0), _GRAPH_AGENTS - 1
    edges = [edge for edge in combinations(range(_GRAPH_AGENTS), 2) if draw.random() < 0.5]
    unread = set(range(last)) - {source for source, _ in edges}
    return _graph(description, interface, [*edges, *((node, last) for node in unread)])


def _document_team(description: str, interface: TaskInterface) -> Genome:
    plain = [name for name in interface.fields if name not in interface.option_fields]
    asked = ["question"] if "question" in plain else plain[-1:]
    question = (*asked, *interface.option_fields)
    duties = [
        ("General", "Read the text and the images together, and draft an answer.", None),
        ("Critic", "Name the clues in the text, and those in the images, that decide the answer.", None),
        ("Text", "Follow the clues through the text, and answer from the text alone.", interface.fields),
        (
            "Image",
            "Follow the clues through the images, and answer from them.",
            question + interface.image_fields,
        ),
        ("Summary", "Compare the agents' answers, settle any conflict, and give the final one.", question),
    ]
    agents = [_agent(role, description, duty, sees) for role, duty, sees in duties]
    return Genome.build(agents, [*pairwise((0, 1, 2, 4)), *pairwise((1, 3, 4)), (0, 4)])


NAMED_TEAMS: dict[str, Callable[[str, TaskInterface], Genome]] = {
    "zero-shot": _zero_shot,
    "chain-of-thought": _chain_of_thought,
    "complex-chain-of-thought": _complex_chain_of_thought,
    "self-consistency": _self_consistency,
    "progressive-hints": _progressive_hints,
    "debate": _debate,
    "blender": _blender,
    "predictor-reflector": _predictor_reflector,
    "chatdev": _chatdev,
    "metagpt": _metagpt,
    "complete-graph": _complete_graph,
    "random-graph": _random_graph,
    "document-team": _document_team,
}


def named_team(name: str, description: str, interface: TaskInterface | None = None) -> Genome:
    if name not in NAMED_TEAMS:
        raise GenomeError(f"{name!r} is not a named team ({', '.join(NAMED_TEAMS)})")
    return NAMED_TEAMS[name](description, interface or TaskInterface(description))
