"""The page as its reader uses it: addresses, clicks and commands, wide and narrow."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from evo_mas.report.page import write_report
from tests.evo_mas.report.pages import dear_child, point_at
from tests.support.spaces import chain

pytestmark = pytest.mark.usefixtures("width")


def lands_on(page, team):
    heading = page.locator("#card h3")
    expect(heading).to_contain_text(team)
    expect(heading).to_be_focused()
    expect(heading).to_be_in_viewport(ratio=1)
    page.wait_for_function(
        "() => document.querySelector('#card h3').getBoundingClientRect().top < innerHeight / 4"
    )
    assert page.url.endswith(f"#team-{team}")


def test_a_team_has_an_address_that_links_reloads_and_back_keep(visit, run):
    path, first, second = run.folder / "report.html", run.record.baseline, run.recommended.id
    page = visit(path, f"#team-{first}")
    lands_on(page, first)
    page.locator("nav a[href='#spend']").click()
    page.locator(f".choices tr[data-team='{second}'] td").last.click()
    lands_on(page, second)
    page.reload()
    lands_on(page, second)
    page.locator(f".choices a[href='#team-{second}']").press("Enter")
    lands_on(page, second)
    page.go_back()
    assert page.url.endswith("#spend")
    expect(page.locator("#card h3")).to_contain_text(first)
    page.go_back()
    lands_on(page, first)
    page.goto(page.url.replace(first, "nobody"))
    expect(page.locator("#card h3")).to_have_text("This run has no team nobody")


def test_points_that_cover_each_other_are_offered_and_a_lone_one_opens(visit, run, rewritten):
    lone, _ = dear_child(run, chain("Lone"), tokens=3e4)
    under, _ = dear_child(run, chain("Under"))
    over, record = dear_child(run, chain("Over"))
    page = visit(write_report(rewritten(lone, under, over, record)))
    page.mouse.click(*point_at(page, "#front-chart", under.id, named="1,000,000"))
    expect(page.locator(".chooser a")).to_contain_text([over.id, under.id])
    expect(page.locator("#card h3")).to_contain_text(run.recommended.id)
    page.locator(".chooser a").last.click()
    lands_on(page, under.id)
    expect(page.locator(".chooser")).to_have_count(0)
    page.mouse.click(*point_at(page, "#front-chart", lone.id))
    lands_on(page, lone.id)


def test_a_team_that_costs_nothing_has_a_place_on_the_log_axis(visit, run, rewritten):
    dear, _ = dear_child(run, chain("Dear"))
    free, record = dear_child(run, chain("Free"), tokens=0, accuracy=1)
    page = visit(write_report(rewritten(dear, free, record)))
    zero = page.locator("#front-chart .xtick").first
    expect(zero).to_have_text("0")
    x, _ = point_at(page, "#front-chart", free.id)
    assert zero.bounding_box()["x"] <= x <= zero.bounding_box()["x"] + zero.bounding_box()["width"]
    assert x + 10 < point_at(page, "#front-chart", run.record.baseline, named="")[0]
    page.mouse.click(*point_at(page, "#front-chart", free.id))
    lands_on(page, free.id)


def paste(line, folder):
    """Runs a line in a shell. A server is stopped once it says that it serves."""
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    serves = line.startswith("evo-mas serve")
    if serves:
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", 8000))
            except OSError:  # some other program has the default port
                line += " --port 0"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(["sh", "-c", f"exec {line}"], cwd=folder, env=env, **pipes) as process:
        if serves:
            assert any(said.startswith("Serving") for said in process.stdout), line
            process.terminate()
        said = process.stdout.read()
    assert serves or process.returncode == 0, said


@pytest.mark.parametrize("width", ["narrow"], indirect=True)
def test_the_commands_work_as_copied_from_any_folder(visit, run, rewritten, tmp_path, width):
    folder, other = rewritten(), run.record.baseline
    page = visit(write_report(folder), f"#team-{other}")
    lines = []
    for command in page.locator(".command").all():
        command.get_by_role("button").click()
        expect(command.get_by_role("button")).to_have_text("Copied")
        lines.append(page.evaluate("navigator.clipboard.readText()"))
        assert lines[-1] == command.locator("code").inner_text()
    assert [line.split()[1] for line in lines] == ["export", "serve", "show", "export", "serve"]
    assert "--task" in lines[1]
    for line in lines:
        paste(line, tmp_path)
    assert run.recommended.id in (folder / "teams" / "recommended.json").read_text()
    assert other in (folder / "teams" / "chosen.json").read_text()
    assert ",dev," in (folder / "rows.csv").read_text() and ",audit," not in (folder / "rows.csv").read_text()
