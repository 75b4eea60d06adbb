"""GPTSwarm's edge optimization: REINFORCE on the connections among fixed agents."""

import contextlib
import random
from itertools import permutations
from statistics import fmean
from types import SimpleNamespace
from typing import Any

import networkx as nx
import torch
from swarm.graph.composite_graph import CompositeGraph
from swarm.graph.node import Node
from swarm.optimizer.edge_optimizer.optimization import optimize as optimize_edges
from swarm.optimizer.edge_optimizer.parameterization import EdgeWiseDistribution

from experiments.peers.link import CHECK, STEPS, Host, Json, agent, chain, serve

PROMPTS = {
    "Direct": "",
    "Reasoner": STEPS,
    "Planner": f"Outline a plan. {STEPS}",
    "Verifier": CHECK,
    "Critic": f"{STEPS} {CHECK}",
}
FINAL, FINAL_PROMPT = "Final", "Verify the answers that you are given, and side with the majority."
ROWS_A_GRAPH = 2
BASELINE_WINDOW = 100
MOST_ITERATIONS = 2000


class Spent(Exception):
    pass


class Placeholder(Node):
    """Holds an agent's place in the graph. The host executes it."""

    async def _execute(self, input: Any, **kwargs: Any) -> None:
        raise TypeError("the host executes the graph")


class Evaluator:
    """All graphs of an iteration meet the same rows."""

    def __init__(self, host: Host, vote: bool) -> None:
        self._host, self._vote, self._rng = host, vote, random.Random(host.seed)
        self._scores: list[float] = []
        self._rows: list[int] = []

    def reset(self) -> None:
        if self._host.exhausted:
            raise Spent
        self._rows = self._rng.sample(range(len(self._host.rows)), ROWS_A_GRAPH)

    async def evaluate(self, graph: CompositeGraph, return_moving_average: bool) -> tuple[float, float]:
        average = fmean(self._scores[-BASELINE_WINDOW:] or [0.5])
        self._scores.append(fmean(o["score"] for o in self._host.run(self.team(graph), self._rows)))
        return self._scores[-1], average

    def team(self, graph: CompositeGraph) -> Json:
        """As in GPTSwarm, only the agents that lead to the final node run."""
        edges = nx.DiGraph({name: [node.id for node in graph.nodes[name].successors] for name in graph.nodes})
        names = sorted(nx.ancestors(edges, FINAL))
        agents = [agent(name, f"{self._host.description} {PROMPTS[name]}".strip()) for name in names]
        final = agent(FINAL, f"{self._host.description} {FINAL_PROMPT}", vote=self._vote and bool(names))
        places = {name: place for place, name in enumerate([*names, FINAL])}
        links = [(places[source], places[target]) for source, target in edges.subgraph(places).edges]
        return chain(*agents, final) | {"edges": links}


def optimize(host: Host, vote: bool) -> Json:
    torch.manual_seed(host.seed)
    graph = CompositeGraph(Placeholder(FINAL, FINAL, True), "")
    for name in PROMPTS:
        graph.add_node(Placeholder(name, name, True))
    edges = EdgeWiseDistribution([*permutations(PROMPTS, 2), *((name, FINAL) for name in PROMPTS)])
    evaluator = Evaluator(host, vote)
    with contextlib.suppress(Spent):
        optimize_edges(
            SimpleNamespace(connection_dist=edges, composite_graph=graph), evaluator, MOST_ITERATIONS
        )
    return evaluator.team(edges.realize(graph, threshold=0.5)[0])


if __name__ == "__main__":
    serve(optimize)
