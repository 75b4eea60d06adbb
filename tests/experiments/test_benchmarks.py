import gzip
import json
import math
import sys

import openai
import pytest

import evo_mas
from experiments import ablations, headline, ladder, replay, tables
from experiments.benchmark.files import cached
from experiments.benchmark.held_out import best_on_dev
from experiments.benchmark.summary import Estimate, difference, verdict
from experiments.benchmark.trial import Scored, judge, within_tokens
from experiments.peers import environments
from experiments.peers.simulated import gepa, run_peer
from experiments.replay_service import NO_RECORD, Replay
from experiments.simulator.server import Server
from experiments.simulator.service import Simulator
from experiments.simulator.truth import true_accuracy
from experiments.simulator.worlds import TUNING
from genomes.genome import Agent, Genome

LARGE = "gpt-4o-2024-08-06"


@pytest.fixture
def own_gepa(tmp_path, monkeypatch):
    """GEPA in a process of its own, but from this environment, so that nothing is installed."""
    peer = environments.Process("gepa", sys.executable, tmp_path / "gepa.log")
    monkeypatch.setattr(environments, "process", {"gepa": peer}.get)


@pytest.fixture
def recorded(tmp_path):
    """Each small model is wrong on its own tenth of the sums."""
    path = tmp_path / "replay" / "gsm8k.jsonl.gz"
    path.parent.mkdir()
    with gzip.open(path, "wt") as file:
        for n in range(100):
            answers = {LARGE: n + 7} | {
                name: n + 7 + (n % 10 == k) for k, name in enumerate(replay.SMALL_MODELS)
            }
            replies = {name: f"Answer: {answer}" for name, answer in answers.items()}
            record = {"question": f"What is seven more than {n}?", "answer": str(n + 7), "replies": replies}
            print(json.dumps(record), file=file)
    return path


def test_gaps_are_paired_and_use_students_interval():
    gap = difference([0.51, 0.72, 0.93], [0.5, 0.7, 0.9])
    assert gap == pytest.approx((0.02, 4.303 * 0.01 / math.sqrt(3)), abs=1e-5)
    gaps = (Estimate(-0.001, 0.1), Estimate(-0.02, 0.03), Estimate(-0.02, 0.01))
    assert [verdict(gap) for gap in gaps] == ["met", "missed, within noise", "missed"]


def test_a_cached_run_is_computed_once_for_each_key(tmp_path):
    assert [cached(tmp_path, "run", key, lambda v=value: v) for value, key in enumerate("aba")] == [0, 1, 0]


def test_quality_is_the_truth_whatever_dev_said():
    team = Scored(Genome.build([Agent("Solver")]), dev=1.0)
    result = judge(Simulator(TUNING["flat"]), [team], team)
    assert result["accuracy"] == pytest.approx(0.6915, abs=0.005)
    box = result["accuracy"] * (1 - math.log(1 + result["tokens"] / 100, 51)) * (1 - 1 / 22)
    assert result["hypervolume"] == pytest.approx(box, abs=1e-4)


def test_a_team_under_a_ceiling_is_chosen_on_dev_not_on_the_truth():
    figures = [(0.9, 0.8, 900, 900), (0.7, 0.5, 300, 300), (0.6, 0.6, 200, 200)]
    front = [dict(zip(("dev", "accuracy", "tokens", "dev_tokens"), team, strict=True)) for team in figures]
    for limit, pick in ((1000, front[0]), (400, front[1]), (100, None)):
        assert within_tokens({"front": front}, limit) == best_on_dev(front, "tokens", limit) == pick


def test_gepa_learns_rules_through_the_pipe_and_all_its_calls_are_billed(own_gepa):
    world = TUNING["knowledge"]
    result = run_peer(world, 0, 300_000, gepa(1, 3, 4, 25))
    assert 300_000 <= result["spent"] < 360_000
    assert result["accuracy"] > true_accuracy(world, Genome.build([Agent("Solver")])) + 0.05
    assert run_peer(world, 0, 300_000, gepa(1, 3, 4, 25)) == result


def test_the_headline_runs_a_peer_only_once(own_gepa, tmp_path, capsys, monkeypatch):
    options = ["--kinds", "lookup", "--seeds", "2", "--budget", "240000", "--results", str(tmp_path)]
    options += ["--peers", "GEPA two agents, minibatch 8"]
    headline.main([*options, "--fill"])
    monkeypatch.setattr(environments, "process", None)
    headline.main(options)
    *_, header, _, row = capsys.readouterr().out.splitlines()
    assert "GEPA, 240k | evo-mas, 60k" in header and row.startswith("| lookup")


def test_a_peer_is_shown_at_its_best_set_up():
    runs = {"GEPA a": 0.5, "GEPA b": 0.7, "GEPA c": 0.6, "CAPO": 0.4}
    best = headline.best_setups({name: [{"accuracy": accuracy}] for name, accuracy in runs.items()})
    assert best == {"GEPA": [{"accuracy": 0.7}], "CAPO": [{"accuracy": 0.4}]}


def test_falls_and_gains_count_only_beyond_noise():
    def seeds(*values):
        return [{"accuracy": value, "hypervolume": value} for value in values]

    start, lower, noisy = seeds(0.5, 0.6, 0.7), seeds(0.4, 0.51, 0.59), seeds(0.6, 0.3, 0.6)
    runs = {("a", 8, 1000): start, ("a", 8, 2000): lower, ("b", 8, 1000): start, ("b", 8, 2000): noisy}
    assert ladder.ladder_table(runs).endswith("| 0.600 | 0.500 | a at 2k |")
    gain = ablations.gain(
        {("a", ""): start, ("a", "x"): lower, ("b", ""): start, ("b", "x"): start}, "x", "accuracy"
    )
    assert gain.mean == pytest.approx(0.05) and gain.margin < 0.02


def test_the_replay_answers_by_model_and_question_whatever_the_prompt(recorded):
    with Server(Replay(recorded)) as server, openai.OpenAI(base_url=server.url, api_key="-") as client:

        def ask(model, *turns):
            messages = [{"role": "user", "content": turn} for turn in turns]
            return client.chat.completions.create(model=model, messages=messages).choices[0].message.content

        assert ask(LARGE, "Be brief.", "What is seven more than 10?\n\n[Solver]\n3") == "Answer: 17"
        assert ask(replay.SMALL_MODELS[0], "What is seven more than 10?") == "Answer: 18"
        assert ask(LARGE, "Rewrite the prompt. What is seven more than 10?") == NO_RECORD


def test_the_replay_benchmark_scores_a_cascade_on_held_out_rows(recorded, tmp_path, capsys):
    options = ["--tasks", "gsm8k", "--seeds", "1", "--budget", "30000"]
    replay.main([*options, "--data", str(tmp_path), "--results", str(tmp_path)])
    *_, baseline, _, cascade = (line.split(" | ") for line in capsys.readouterr().out.splitlines())
    assert baseline[1:4] == [LARGE, "100.0%", "100%"]
    assert cascade[2] == "100.0%" and 15 < int(cascade[3].rstrip("%")) < 50


def test_a_mixed_model_front_keeps_a_cascade_and_a_cheap_team_to_the_end(recorded, tmp_path):
    trial = replay.make_trial(recorded, 0, 60_000, tmp_path)
    run = evo_mas.run(trial.config, tmp_path / "run", transport=trial.transport, report=False)
    large = run.teams[run.record.baseline]
    assert any(team.accuracy == 1 and team.usd < large.usd / 2 for team in run.front)
    assert any(len(team.team.agents) == 1 and team.usd < large.usd / 10 for team in run.front)


def test_the_page_gets_each_commands_output_and_stale_tables_are_named(tmp_path, monkeypatch, capsys):
    page = tmp_path / "page.md"
    block = "    python -m experiments.{}\n\n<!-- table -->\nold\n<!-- end -->\n"
    page.write_text(block.format("one --data FOLDER") + block.format("two"))
    monkeypatch.setattr(tables, "output_of", lambda *command: f"\\1 {command[-1]}")
    with pytest.raises(SystemExit):
        tables.main(["--page", str(page)])
    tables.main(["--page", str(page), "--data", str(tmp_path), "--only", "one"])
    first, second = tables.tables_of(page).values()
    assert first.startswith(f"\\1 {tmp_path}\n") and second == "old"
    assert capsys.readouterr().out == "Not measured on this version of the product: two\n"


def test_every_table_of_the_page_has_its_experiment():
    names = [command.split()[0] for command in tables.tables_of(tables.PAGE)]
    assert len(names) == tables.PAGE.read_text(encoding="utf-8").count("<!-- table -->")
    assert all((tables.ROOT / "experiments" / f"{name}.py").exists() for name in names)
