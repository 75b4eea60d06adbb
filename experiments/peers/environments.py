"""Each peer's virtual environment, and its process."""

import atexit
import json
import os
import subprocess
import venv
from functools import cache
from pathlib import Path

from experiments.benchmark.files import CACHE, ROOT
from experiments.peers.link import Json

FOLDER = Path(os.environ.get("EVO_MAS_PEERS", CACHE / "peers"))
# The arguments of each `pip install`. GPTSwarm's own list brings a web interface and old pins.
INSTALLS = {
    "gepa": ["gepa==0.1.4"],
    "dspy": ["dspy[optuna]==3.5.1 sentence-transformers torch==2.13.0"],
    "capo": ["promptolution==2.3.0"],
    "swarm": [
        "torch==2.13.0 shortuuid async_timeout numpy matplotlib pyvis seaborn loguru tqdm",
        "--no-deps gptswarm==0.1.0",
    ],
}


class Process:
    def __init__(self, name: str, python: Path, log: Path) -> None:
        self._name, self._log = name, log
        settings = {"PYTHONPATH": str(ROOT), "PYTHONHASHSEED": "0", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        with log.open("w") as output:
            self._process = subprocess.Popen(
                [python, "-m", f"experiments.peers.{name}_peer"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                env=os.environ | settings,
                text=True,
            )
        atexit.register(self._process.communicate)
        self._receive()

    def exchange(self, message: Json) -> Json:
        print(json.dumps(message), file=self._process.stdin, flush=True)
        return self._receive()

    def _receive(self) -> Json:
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            raise RuntimeError(f"{self._name} ended early:\n{self._log.read_text()[-3000:]}")
        return dict(json.loads(line))


@cache
def process(name: str) -> Process:
    """Installs the peer on first use. One process does all its jobs, as the imports take seconds."""
    folder = FOLDER / name
    python, installed = folder / "bin" / "python", folder / "installed"
    if not installed.exists():
        venv.create(folder, with_pip=True)
        for arguments in INSTALLS[name]:
            subprocess.run([python, "-m", "pip", "install", "-q", *arguments.split()], check=True)
        installed.touch()
    return Process(name, python, folder / f"{os.getpid()}.log")
