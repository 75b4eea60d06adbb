"""Opens the transport that a model's settings describe."""

import asyncio
from contextlib import AsyncExitStack

from evo_mas.config.models import ModelSettings, check_url
from evo_mas.errors import InputError
from evo_mas.models.credentials import api_key, secret_headers
from evo_mas.models.endpoint import Endpoint
from evo_mas.models.local import local_server
from evo_mas.models.replicas import Replicas, Transport


async def connect(settings: ModelSettings, closing: AsyncExitStack) -> Transport:
    if settings.local:
        server = await asyncio.to_thread(local_server, settings.name)
        endpoints = [Endpoint(settings, server.url, server.key, {})]
    else:
        _check_environment_url(settings)
        headers = secret_headers(settings)
        keys = {url: api_key(settings, url) for url in settings.urls}
        endpoints = [Endpoint(settings, url, key, headers) for url, key in keys.items()]
    for endpoint in endpoints:
        closing.push_async_callback(endpoint.close)
    return endpoints[0] if len(endpoints) == 1 else Replicas(endpoints)


def _check_environment_url(settings: ModelSettings) -> None:
    if settings.base_url is None:
        try:
            check_url(settings.urls[0])
        except ValueError as error:
            raise InputError(f"OPENAI_BASE_URL {error}.") from None
