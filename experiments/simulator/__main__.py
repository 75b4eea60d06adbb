"""Serve a simulated world until interrupted: python -m experiments.simulator --help."""

import argparse
from dataclasses import fields
from pathlib import Path

from experiments.simulator.server import Faults, Server
from experiments.simulator.service import Simulator
from experiments.simulator.task import write_task
from experiments.simulator.worlds import TUNING, WORLDS


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Serve a simulated model. GET /stats shows its bill and load."
    )
    parser.add_argument("world", choices=TUNING)
    parser.add_argument("--worlds", choices=WORLDS, default="tuning")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pure", action="store_true", help="the same request always gets the same reply")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--latency", type=float, default=0.0, help="mean seconds a reply")
    parser.add_argument("--slots", type=int, help="requests served at once")
    parser.add_argument("--no-queue", action="store_true", help="answer 429 when the slots are full")
    parser.add_argument("--task", type=Path, help="write task.toml and its data into this folder")
    for fault in fields(Faults):
        parser.add_argument(f"--{fault.name.replace('_', '-')}", type=float, default=0.0, metavar="SHARE")
    args = parser.parse_args()
    world = WORLDS[args.worlds][args.world]
    server = Server(
        Simulator(world, args.seed, fresh=not args.pure),
        latency=args.latency,
        slots=args.slots,
        queue=not args.no_queue,
        faults=Faults(**{fault.name: getattr(args, fault.name) for fault in fields(Faults)}),
        port=args.port,
    )
    with server:
        if args.task:
            write_task(world, args.task, url=server.url, seed=args.seed)
        server.announce_and_wait()


if __name__ == "__main__":
    main()
