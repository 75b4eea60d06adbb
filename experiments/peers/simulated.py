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


SETUPS = {}


def run_peer(world: World, seed: int, budget: int, setup: Setup) -> Result:
    simulator = Simulator(world, seed)
    with Toolbox(TOOLS if world.on_record else ()) as tools:
        host = Host(loaded_task(world, seed), direct_caller(simulator), tools=tools)
        team = Scored(host.genome(run_sync(host.optimize(setup, budget, seed))), 0.0)
    return judge(simulator, [team], team)
