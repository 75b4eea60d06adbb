import json
import shutil
import subprocess
import sys

import pytest

from evo_mas.cli.demo import BUNDLED


def command(*words):
    done = subprocess.run([sys.executable, "-m", "evo_mas", *map(str, words)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.real_model
def test_a_short_demo_on_the_smallest_model_beats_its_baseline_and_deploys(tmp_path):
    shutil.copytree(BUNDLED, tmp_path, dirs_exist_ok=True)
    task = tmp_path / "task.toml"
    task.write_text(task.read_text().replace("calls = 1000", "calls = 300"))

    result = json.loads(command("demo", "--out", tmp_path, "--json"))
    assert result["status"] == "finished" and result["spent"]["calls"] <= 300
    assert result["audit"]["accuracy"] > result["audit"]["baseline_accuracy"] + 0.1

    command("export", tmp_path / "run", "--out", tmp_path / "teams")
    selected, baseline = (
        json.loads(command("ask", tmp_path / "teams" / name, "The wifi is down.", "--json"))
        for name in ("selected.json", "baseline.json")
    )
    assert selected["answer"] and baseline["reply"] and baseline["usage"]["calls"] == 1
