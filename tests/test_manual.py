"""The tutorial's commands, and the generated page of settings."""

import csv
import re
import socket

import evo_mas
from docs import make_settings
from tests.support import tutorial
from tests.support.endpoint import Endpoint


def test_the_page_of_settings_is_current_and_whole():
    assert make_settings.undescribed() == []
    current = make_settings.PAGE.read_text(encoding="utf-8") == make_settings.page()
    assert current, "run: python docs/make_settings.py"


def test_the_tutorial_leads_from_a_data_file_to_a_served_team(tmp_path):
    with (tutorial.ROOT / "evo_mas" / "demo" / "tickets.csv").open(encoding="utf-8") as file:
        queues = dict(csv.reader(file))

    def model(body):
        """It knows the right queue only when it is shown examples."""
        messages = body["messages"]
        if "<current_prompt>" in str(messages):
            return "<prompt>Name the queue that fits the guest's message.</prompt>"
        return queues.get(messages[-1]["content"], "laundry") if len(messages) > 2 else "food"

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with Endpoint(model) as endpoint:
        text = tutorial.PAGE.read_text(encoding="utf-8").replace("8470", str(port))
        text, replaced = re.subn(r"--model local:\S+", f"--model small --base-url {endpoint.url}", text)
        assert replaced == 1
        *_, searched, shown, asked, served = tutorial.follow(text, tmp_path)
    run = evo_mas.open_run(tmp_path / "runs" / "first")
    assert searched.startswith("Better") and run.recommended.id in shown and run.spent.calls <= 1000
    assert {asked.splitlines()[-1], served.strip()} <= set(queues.values())
    assert run.recommended.id in (tmp_path / "rows.csv").read_text(encoding="utf-8")
