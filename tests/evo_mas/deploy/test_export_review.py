"""An export in version control: small diffs, and nothing that silently goes out of date."""

import difflib
import json
import shutil
from dataclasses import replace

import pytest

import evo_mas
from evo_mas.deploy.export import template_notes
from evo_mas.deploy.teams import resolve_teams
from evo_mas.errors import InputError
from genomes.file import GenomeFile
from genomes.genome import Agent, Genome, Lesson
from genomes.interface import Decoding
from genomes.template import baseline_agent
from tests.support.exports import CASCADE, LESSONS, NEAREST, POOL, TAUGHT, save_export
from tests.support.teams import INTERFACE, save_task


def rewrite(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_changed_lesson_is_one_line_beside_the_id(tmp_path):
    before = (save_export(tmp_path, recommended=TAUGHT) / "recommended.json").read_text()
    lessons = (Lesson("A refund is billing.", ("row-1", "row-2")), LESSONS[1])
    changed = TAUGHT.with_agent(0, replace(TAUGHT.agents[0], lessons=lessons))
    after = (save_export(tmp_path, recommended=changed) / "recommended.json").read_text()
    added = [line for line in difflib.ndiff(before.splitlines(), after.splitlines()) if line[0] == "+"]
    assert [changed.id in added[0], "refund" in added[1], len(added)] == [True, True, 2]


@pytest.mark.parametrize("reader", ["load", "eval", "start"])
def test_whatever_reads_a_hand_edit_brings_the_messages_into_line(tmp_path, endpoint, caplog, reader):
    teams = save_export(tmp_path / "teams", recommended=TAUGHT)
    read = {
        "load": lambda: evo_mas.load(teams),
        "eval": lambda: evo_mas.eval(teams / "recommended.json", save_task(tmp_path, endpoint.url, rows=4)),
        "start": lambda: resolve_teams(["teams"], tmp_path, INTERFACE),
    }[reader]
    for old, new in (("An invoice", "A bill"), ("A bill", "An invoice")):  # the edit, and then its undoing
        rewrite(teams / "recommended.json", old, new)
        read()
        assert (
            f"- {new} is billing."
            in json.loads((teams / "messages/recommended.json").read_text())[0]["content"]
        )
    assert caplog.text.count("recommended.json was rewritten") == 2


def test_messages_go_once_they_cannot_stand_for_the_team(tmp_path, endpoint):
    save_export(tmp_path, recommended=TAUGHT)
    rewrite(tmp_path / "recommended.json", '"role": "router"', '"role": "router", "lessons_shown": 1')
    evo_mas.load(tmp_path)
    assert not (tmp_path / "messages/recommended.json").exists()


def test_messages_that_the_user_edited_are_kept_and_named(tmp_path, endpoint, caplog):
    save_export(tmp_path, recommended=TAUGHT)
    rewrite(tmp_path / "messages/recommended.json", "Be brief", "Be kind")
    evo_mas.load(tmp_path)
    assert "Be kind" in (tmp_path / "messages/recommended.json").read_text()
    assert "was edited, and differs from" in caplog.text


def test_a_checkout_with_windows_line_ends_is_not_an_edit(tmp_path, endpoint, caplog):
    for path in save_export(tmp_path, recommended=TAUGHT).rglob("*.*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    evo_mas.load(tmp_path)
    save_export(tmp_path, recommended=CASCADE)
    assert not caplog.messages
    assert evo_mas.load(tmp_path).genome == CASCADE


def test_a_template_goes_back_as_the_text_that_it_was(tmp_path):
    template = "Route this.\n\n{{text}}\n\nQueue:"
    agent = baseline_agent("router", template, (), INTERFACE.fields, verbatim=False)
    save_export(tmp_path, recommended=Genome.build([agent]))
    assert (tmp_path / "messages/recommended.txt").read_text() == f"{template}\n"


def test_the_advice_to_paste_a_template_names_another_model_and_fewer_tools():
    def advice(**genes):
        teams = {"baseline": agent, "recommended": replace(agent, **genes)}
        models = {"small": Decoding(), "large": Decoding()}
        return template_notes({n: GenomeFile(Genome.build([a]), INTERFACE, models) for n, a in teams.items()})

    agent = baseline_agent("router", "Route {{text}}", (), INTERFACE.fields, verbatim=False)
    agent = replace(agent, tools=("ledger", "weather"))
    assert len(advice(prompt="Sort {{text}}", model="small")) == 1
    _, model, tools = advice(model="large", tools=("ledger",))
    assert "measured on large" in model and tools.endswith("tools: ledger.")


def test_the_pool_travels_once_and_is_named_when_it_is_left_behind(tmp_path, endpoint):
    teams = save_export(tmp_path / "teams", recommended=NEAREST, cascade=CASCADE)
    [holder] = [path for path in teams.rglob("*.*") if POOL.examples[0].input in path.read_text()]
    assert len(holder.read_text().splitlines()) == len(POOL)
    with pytest.raises(InputError, match=holder.name):
        evo_mas.load(shutil.copy(teams / "cascade.json", tmp_path))

    shutil.copy(teams / "cascade.json", teams / "mine.json")
    save_export(teams, recommended=TAUGHT)
    assert evo_mas.load(teams, "mine").file.pool == POOL
    holder.write_text('{"input": "no output"}')
    with pytest.raises(InputError, match="line 1"):
        evo_mas.load(teams, "mine")


def test_a_seed_without_its_rows_is_refused(tmp_path):
    shutil.copy(save_export(tmp_path / "teams", recommended=TAUGHT) / "recommended.json", tmp_path)
    with pytest.raises(InputError, match=r"needs data/rows-.*out of the audit"):
        resolve_teams(["recommended.json"], tmp_path, INTERFACE)


@pytest.mark.parametrize("name", ["../notes.txt", "data/../../notes.txt", "{}/notes.txt"])
def test_a_file_cannot_name_a_pool_outside_its_folder(tmp_path, name):
    (tmp_path / "notes.txt").write_text('{"input": "private", "output": "billing"}')
    path = save_export(tmp_path / "teams", team=Genome.build([Agent("a", retrieve=1)])) / "team.json"
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"provenance": {"pool_file": name.format(tmp_path)}})
    )
    with pytest.raises(InputError, match="kept in the folder data/"):
        evo_mas.load(path)
