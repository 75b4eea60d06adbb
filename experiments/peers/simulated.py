"""The peers on a simulated world."""

from evo_mas.runtime.tools.toolbox import Toolbox
from evo_mas.sync import run_sync
from experiments.benchmark.trial import Result, Scored, judge
from experiments.peers.host import Host, Setup
from experiments.simulator.service import Simulator
from experiments.simulator.task import loaded_task
from experiments.simulator.tools import TOOLS
from experiments.simulator.truth import direct_caller
from experiments.simulator.worlds import World


def gepa(agents: int, minibatch: int, proposals: int, validation: int) -> Setup:
    settings = {"agents": agents, "minibatch": minibatch, "proposals": proposals, "validation": validation}
    return Setup("gepa", "optimize", settings)


# The first word of a name is the peer's.
SETUPS = {
    "GEPA one agent, minibatch 3": gepa(1, 3, 1, 50),
    "GEPA one agent, minibatch 3, four proposals": gepa(1, 3, 4, 25),
    "GEPA one agent, minibatch 8, four proposals": gepa(1, 8, 4, 50),
    "GEPA two agents, minibatch 3, four proposals": gepa(2, 3, 4, 50),
    "GEPA two agents, minibatch 8": gepa(2, 8, 1, 25),
    "SIMBA with examples": Setup("dspy", "simba", {"demos": 4, "tokens_a_step": 140_000}),
    "SIMBA rules only": Setup("dspy", "simba", {"demos": 0, "tokens_a_step": 125_000}),
    "CAPO": Setup("capo", "optimize", {"shots": 5}),
    "GPTSwarm with a chair": Setup("swarm", "optimize", {"vote": False}),
    "GPTSwarm with a vote": Setup("swarm", "optimize", {"vote": True}),
}


def run_peer(world: World, seed: int, budget: int, setup: Setup) -> Result:
    simulator = Simulator(world, seed)
    with Toolbox(TOOLS if world.on_record else ()) as tools:
        host = Host(loaded_task(world, seed), direct_caller(simulator), tools=tools)
        team = Scored(host.genome(run_sync(host.optimize(setup, budget, seed))), 0.0)
    return judge(simulator, [team], team)
