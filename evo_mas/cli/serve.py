from contextlib import suppress
from typing import Annotated

import typer

from evo_mas.cli import deploy_options as shared
from evo_mas.cli.output import note
from evo_mas.cli.stopping import interrupt_on_sigterm


def serve(
    genome: shared.TeamArgument,
    host: Annotated[str, typer.Option(help="Any but a loopback address needs EVO_MAS_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    max_body: Annotated[int, typer.Option(min=1, help="The largest request, in bytes.")] = 4 * 2**20,
    max_requests: Annotated[int, typer.Option(min=1, help="Beyond this many under way, answer 429.")] = 1024,
    task: shared.TaskFile = None,
    model: shared.Model = None,
    base_url: shared.BaseUrl = None,
    api_key_env: shared.ApiKeyEnv = None,
    concurrency: shared.Concurrency = None,
    tool: shared.Tools = None,
) -> None:
    """Serve teams as models of an OpenAI-compatible API."""
    from evo_mas.deploy import server

    # uvicorn finishes the requests under way and then raises the signal again; either one is a clean end.
    interrupt_on_sigterm()
    with suppress(KeyboardInterrupt):
        server.serve(
            genome,
            host=host,
            port=port,
            max_body=max_body,
            max_requests=max_requests,
            ready=lambda url, names: note(f"Serving {', '.join(names)} at {url}"),
            task=task,
            **shared.bindings(model, base_url, api_key_env, concurrency, tool),
        )
