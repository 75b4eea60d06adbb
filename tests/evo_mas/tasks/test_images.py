import asyncio
import base64
import io
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from evo_mas import limits
from evo_mas.config.models import ModelSettings
from evo_mas.config.task import TaskSettings
from evo_mas.config.task_file import load_config
from evo_mas.errors import InputError
from evo_mas.models.gateway import Gateway
from evo_mas.runtime.team import Team
from evo_mas.tasks.present import to_question
from evo_mas.tasks.task import load_rows, load_task
from genomes.interface import TaskInterface
from genomes.named import named_team
from tests.support.endpoint import Endpoint, last_message

EXAMPLE = Path(__file__).parents[3] / "examples" / "documents" / "task.toml"


def png(colour="red", size=(4, 4), mode="RGB"):
    Image.new(mode, size, colour).save(encoded := io.BytesIO(), "PNG")
    return encoded.getvalue()


def data_url(content):
    return "data:image/png;base64," + base64.b64encode(content).decode()


def rows_with(images, folder):
    data = [{"question": "What is it?", "image": image, "answer": "x"} for image in images]
    return load_rows(TaskSettings(data=data, images="image", metric="exact"), folder)[2]


def test_one_image_is_held_once_however_it_is_given(tmp_path):
    for name in ("a.png", "copy.jpg"):
        (tmp_path / name).write_bytes(png())
    forms = ["a.png", '["copy.jpg"]', png(), data_url(png()), {"bytes": png()}, Image.open(io.BytesIO(png()))]
    *same, other = rows_with([*forms, png("blue")], tmp_path)
    assert same[0].question.pictures() == (data_url(png()),)
    assert len({id(row.question.pictures()[0]) for row in same}) == len({row.id for row in same}) == 1
    assert other.id != same[0].id and not other.group


def test_images_inside_a_parquet_file_are_found(tmp_path):
    records = [{"image": {"bytes": png(), "path": "a.png"}, "question": "Colour?", "answer": "red"}]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "rows.parquet")
    (row,) = load_rows(TaskSettings(data="rows.parquet"), tmp_path)[2]
    assert row.question.pictures() == (data_url(png()),)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        ("gone.png", "no such file"),
        ("notes.png", "not a whole PNG"),
        ("x" * 5000, "cannot be read"),
        (png()[:-20], "not a whole PNG"),
        ("data:image/png;base64,a", "base64"),
        ("http://127.0.0.1:1/a.png", "not fetched"),
        ([png()] * (limits.IMAGES_PER_ROW + 1), "64 images"),
        (png("white", (8000, 8000), "1"), "pixels"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_image_is_reported_by_row(tmp_path, image, message):
    (tmp_path / "notes.png").write_text("private notes")
    with pytest.raises(InputError, match=f"row 2: .*{message}"):
        rows_with([png(), image], tmp_path)


def test_only_distinct_images_count_toward_the_total(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ALL_IMAGE_BYTES", len(png()))
    assert len(rows_with([png()] * 3, tmp_path)) == 3
    with pytest.raises(InputError, match="bytes in all"):
        rows_with([png(), png("blue")], tmp_path)


def test_a_record_from_the_network_opens_no_file(tmp_path):
    (tmp_path / "a.png").write_bytes(png())
    record, interface = {"input": "q", "page": str(tmp_path / "a.png")}, TaskInterface(image_fields=("page",))
    assert to_question(record, interface).pictures()
    with pytest.raises(InputError, match="data URL"):
        to_question(record, interface, None)


def test_the_document_teams_pages_reach_only_the_agents_that_see_them():
    config = load_config(EXAMPLE)
    task = load_task(config.task, config.folder)
    genome = named_team("document-team", config.task.description, task.interface)
    row = task.dev[0]

    async def run(url):
        async with Gateway({"m": ModelSettings(name="m", base_url=url)}) as gateway:
            await Team(genome, task.interface).run(row.question, gateway.call)

    with Endpoint() as endpoint:
        asyncio.run(run(endpoint.url))
    sent = {
        agent.role.lower(): str(last_message(body))
        for body in endpoint.bodies
        for agent in genome.agents
        if agent.prompt in body["messages"][0]["content"]
    }
    assert len(sent) == len(endpoint.bodies) == 5
    for agent in genome.agents:
        sees_pages = agent.sees is None or "pages" in agent.sees
        assert [page in sent[agent.role.lower()] for page in row.question.pictures()] == [sees_pages] * 2
        assert row.record["question"] in sent[agent.role.lower()]
    assert row.record["text"] in sent["text"] and "image_url" not in sent["text"]
    assert row.record["text"] not in sent["image"] and "image_url" in sent["image"]
