"""Follows docs/tutorial.md as its reader would."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "tutorial.md"
BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)


def follow(text, folder):
    """For each `text` block, what the block before it printed."""
    shutil.copy(ROOT / "evo_mas" / "demo" / "tickets.csv", folder)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    options, outputs, printed = {"cwd": folder, "env": env, "text": True}, [], ""
    with ExitStack() as servers:
        for language, code in BLOCK.findall(text):
            if language == "text":
                outputs.append(printed)
            elif language == "toml":
                task = folder / "task.toml"
                task.write_text(task.read_text().partition(code.splitlines()[0])[0] + code)
            elif code.startswith("evo-mas serve"):
                server = subprocess.Popen(["sh", "-c", f"exec {code}"], stderr=subprocess.PIPE, **options)
                servers.enter_context(server)
                servers.callback(server.terminate)
                assert any(line.startswith("Serving") for line in server.stderr), "it did not serve"
            else:
                program = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}[language]
                done = subprocess.run([*program, code], capture_output=True, **options)
                assert done.returncode == 0, code + done.stderr
                printed = done.stdout
    return outputs
