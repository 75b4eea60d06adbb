"""The embedded model: llama.cpp in this process, behind a loopback port that only we hold the key to."""

import functools
import os
import secrets
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from evo_mas.config.models import LOCAL_PREFIX
from evo_mas.errors import InputError

_CONTEXT_TOKENS = 8192
_PROMPT_CACHE_MIB = 1024


@dataclass(frozen=True)
class LocalServer:
    url: str
    key: str
    engine: object  # stops when it is dropped


@functools.cache
def local_server(name: str) -> LocalServer:
    """Loads the model once for the process."""
    if not all(map(find_spec, ("xllamacpp", "gguf", "huggingface_hub"))):
        raise InputError(f"{name} needs the embedded runtime. Install it with: pip install 'evo-mas[local]'")
    from evo_mas.models.weights import gguf_file

    threads = _threads()
    return _start(gguf_file(name.removeprefix(LOCAL_PREFIX)), threads)


def _start(weights: Path, threads: int) -> LocalServer:
    import xllamacpp

    key = secrets.token_urlsafe(32)
    params = xllamacpp.CommonParams()
    params.model.path = str(weights)
    params.api_keys = [key]
    params.ui = params.endpoint_slots = params.warmup = False
    params.verbosity = -1
    params.n_parallel = 1
    params.n_ctx = _CONTEXT_TOKENS
    params.cache_ram_mib = _PROMPT_CACHE_MIB
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    try:
        engine = xllamacpp.Server(params)
    except RuntimeError as error:
        raise InputError(f"llama.cpp cannot load {weights}: {error}") from None
    return LocalServer(f"{engine.listening_address}/v1", key, engine)


def _threads() -> int:
    """llama.cpp slows down many times over when its threads outnumber the cores that it really gets."""
    setting = os.environ.get("EVO_MAS_THREADS")
    if not setting:
        from joblib import cpu_count  # heeds affinity and container quotas

        return int(cpu_count(only_physical_cores=True))
    if not setting.isdecimal() or not 1 <= int(setting) <= 512:
        raise InputError(f"EVO_MAS_THREADS must be a number from 1 to 512, not {setting!r}.")
    return int(setting)
