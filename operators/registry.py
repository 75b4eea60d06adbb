"""The operators of the default search. A user's own are entered in the same way."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from genomes.genome import Genome, GenomeError
from operators import inheritance
from operators.cascade import cascade
from operators.context import OperatorContext, Proposal, Propose
from operators.injection import inject
from operators.mutation import agent, fewshot, retrieval, rewrite, structure
from operators.mutation.reflective import REFLECT, REWORD
from operators.mutation.role import mutate_role
from operators.mutation.topology import mutate_topology, radical_mutation
from operators.optimizers.protocol import PromptOptimizer
from operators.repair import repaired

Family = Literal["crossover", "topology", "role", "radical"]  # whose rate the controller sets
MOST_MODELS = 16


@dataclass(frozen=True)
class Operator:
    name: str
    summary: str
    propose: Propose
    family: Family
    needs: tuple[str, ...] = ()  # parts that `search.without` may name
    # For one that calls the optimizer model: the runs of its parent on train rows that it may use.
    runs: int | None = None
    suits: Callable[[Genome], bool] = bool  # a parent on which those calls can lead somewhere
    inherits: bool = True  # its children take on the proven lessons
    opens: int = 0  # so many of its children of the baseline are tried in the first generation
    opens_in: int = 0  # the generation of those tries; a later one if they need scored teams

    @property
    def parts(self) -> tuple[str, ...]:
        return ("crossover" if self.family == "crossover" else "mutation", *self.needs)


def from_function(function: Callable[..., Genome], parents: int = 1) -> Propose:
    """For `(genome, space, rng) -> genome`, or with two `(recipient, donor, space, rng) -> genome`."""

    async def propose(context: OperatorContext) -> list[Proposal]:
        given = (context.parent, context.mate)[:parents]
        try:
            return [Proposal(repaired(function(*given, context.space, context.rng), context.space), given)]
        except GenomeError as error:
            return [Proposal(None, given, str(error))]

    return propose


async def injection(context: OperatorContext) -> list[Proposal]:
    """A team aimed at the failure that the controller has diagnosed, if any."""
    pairs = [pair for pair in zip(context.teams, context.points, strict=True) if pair[0].callers]
    if not (context.failure and pairs):
        return []
    teams, points = zip(*pairs, strict=True)
    return [
        Proposal(context.rules.restore(inject(context.failure, teams, points, context.space, context.rng)))
    ]


async def _role(context: OperatorContext) -> list[Proposal]:
    child = await mutate_role(context.parent, context.space, context.rng, context.training.ask)
    return [Proposal(child, (context.parent,))]


SUMMARIES = {
    "baseline": "The team that the run set out to beat.",
    "start": "A team that the run was given.",
    "sample": "A team of the first Latin hypercube sample.",
    REFLECT: "Learns lessons from failed train rows, and tests each with and without it.",
    REWORD: "Says a lesson in fewer words.",
}


def built_in(optimizer: PromptOptimizer) -> list[Operator]:
    rewire = from_function(lambda team, space, rng: mutate_topology(team, space, rng)[0])
    return [
        Operator("no_call", "Answers from the nearest train rows, without a model.",
                 retrieval.no_call, "role", ("no_call",), opens=1),
        Operator("retrieve", "Shows an agent the train rows nearest to each question.",
                 retrieval.retrieve, "role", ("retrieval",), opens=1),
        Operator("reasoning", "Asks an agent to reason more, or less.", agent.reasoning, "role", opens=1),
        Operator("model", "Moves an agent to another model.", agent.model, "role", opens=MOST_MODELS),
        Operator("tools", "Changes which tools an agent has.", agent.tools, "role"),
        Operator("lessons", "Shows agents only the nearest or the strongest lessons.",
                 agent.lessons, "role", ("lessons",), inherits=False),
        Operator("examples", "Changes an agent's fixed worked examples.",
                 fewshot.examples, "role", ("examples",)),
        Operator("rewrite", "Has the prompt optimizer rewrite one prompt.",
                 rewrite.rewriter(optimizer), "role", ("reflection",), runs=rewrite.RUNS),
        Operator("shorten", "Has the optimizer model cut a long prompt.",
                 rewrite.shorten, "role", ("reflection",), runs=0, suits=rewrite.is_wordy),
        Operator("role", "Gives an agent another role.",
                 _role, "role", runs=0, suits=lambda team: len(team.agents) > 1),
        Operator("reviewer", "Adds an agent that checks the answer.", structure.reviewer, "topology"),
        Operator("voters", "Adds samples of the last agent, and a vote.", structure.voters, "topology"),
        Operator("helper", "Adds an agent that prepares notes.", structure.helper, "topology"),
        Operator("condition", "Runs the last agent only where there is doubt.",
                 structure.condition, "topology", ("conditions",)),
        Operator("prune", "Removes agents, an edge or the coordinator.", structure.prune, "topology"),
        Operator("topology", "Adds or removes an agent or an edge at random.", rewire, "topology"),
        Operator("radical", "Redraws the graph.", from_function(radical_mutation), "radical"),
        Operator("injection", "Aims a new team at a diagnosed failure of the search.",
                 injection, "radical", ("control",)),
        Operator("crossover", "Unites two parents' proven lessons, genes and modules.",
                 inheritance.crossover, "crossover"),
        Operator("cascade", "Asks a dear agent only where cheap ones disagree or are unsure.",
                 cascade, "crossover", ("conditions",), inherits=False, opens=2, opens_in=1),
    ]  # fmt: skip
