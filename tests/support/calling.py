"""Short ways to make model calls in tests."""

import asyncio
from contextlib import asynccontextmanager

from evo_mas.config.models import ModelSettings
from evo_mas.database import open_database
from evo_mas.models.call import Request
from evo_mas.models.call_store import CallStore
from evo_mas.models.gateway import Gateway


def question(text="hello", model="", **options):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": str(text)}]
    return Request(model, messages, **options)


def questions(count):
    return [question(number) for number in range(count)]


def model_at(endpoint, **settings):
    return {"m": ModelSettings(name="m", base_url=endpoint.url, **settings)}


@asynccontextmanager
async def stored_gateway(folder, models, **options):
    with open_database(folder, write=True) as database:
        async with Gateway(models, store=CallStore(database), **options) as gateway:
            yield gateway


def call_all(folder, models, requests, **options):
    """Makes the calls at once. Returns each one's reply or exception, and the closed gateway."""

    async def main():
        async with stored_gateway(folder, models, **options) as gateway:
            return await asyncio.gather(*map(gateway.call, requests), return_exceptions=True), gateway

    return asyncio.run(main())


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)
