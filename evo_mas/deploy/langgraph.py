"""A team as a LangGraph graph with one node for each agent. Needs the `langgraph` extra."""

import operator
import re
from collections.abc import Mapping
from typing import Annotated, Any, TypedDict

from langchain_core.runnables import RunnableLambda
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from evo_mas.deploy.answer import BoundTeam, routed
from evo_mas.deploy.questions import given_question, with_history
from evo_mas.models.call import Caller, Message
from evo_mas.runtime.team import Turn
from evo_mas.sync import run_sync
from genomes.trace import Trace


class TeamState(TypedDict, total=False):
    input: str | Mapping[str, Any]
    history: list[Message]
    turns: Annotated[dict[int, Turn], operator.or_]
    answer: str | None
    parsed: Any
    reply: str
    trace: Trace


TeamGraph = CompiledStateGraph[TeamState, None, TeamState, TeamState]


def to_langgraph(team: BoundTeam, call: Caller) -> TeamGraph:
    genome = team.file.genome
    # LangGraph reserves some characters and names; the number keeps the rest unique.
    names = [f"{node + 1} {re.sub('[:|]', ' ', name)}" for node, name in enumerate(genome.names)]
    graph = StateGraph(TeamState)
    for node, name in enumerate(names):
        graph.add_node(name, _agent(team, node, routed(call, team.routes)))
    for name, sources in zip(names, genome.waits_for, strict=True):
        # Given a list, LangGraph waits for all of it; separate edges would run the agent once for each.
        graph.add_edge([names[source] for source in sources] or START, name)
    graph.add_edge(names[genome.decision], END)
    return graph.compile()


def _agent(team: BoundTeam, node: int, call: Caller) -> RunnableLambda[TeamState, TeamState]:
    genome = team.file.genome

    async def act(state: TeamState) -> TeamState:
        question = with_history(given_question(state["input"], team.file.interface), state.get("history", []))
        turn = {}
        if node in genome.workers:
            turn[node] = await team.runtime.take_turn(node, question, state["turns"], call, purpose="ask")
        if node != genome.decision:
            return {"turns": turn}
        answer = team.read(team.runtime.conclude(question, state["turns"] | turn), question)
        return {
            "turns": turn,
            "answer": answer.answer,
            "parsed": answer.parsed,
            "reply": answer.reply,
            "trace": answer.trace,
        }

    return RunnableLambda(lambda state: run_sync(act(state)), afunc=act)
