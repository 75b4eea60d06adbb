import os
import shutil
from contextlib import ExitStack
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

import evo_mas
from evo_mas.database import open_database
from evo_mas.store.run_store import RunStore
from experiments.simulator.service import Simulator
from experiments.simulator.task import write_task
from tests.support.runs import WORLD, Trial

WIDTHS = {"wide": 1280, "narrow": 360}
expect.set_options(timeout=30_000)  # a busy machine draws slowly


@pytest.fixture(scope="package")
def trial(tmp_path_factory):
    """A finished co-evolution run, with a diagnosis before it."""
    trial = Trial(tmp_path_factory.mktemp("coevolve"), "coevolve")
    # So few and so common house rules that any search finds a clear gain.
    world = replace(WORLD, base=3.0, ignorance=6.0, house_rules=2, house_share=0.8)
    split = {"train": 40, "dev": 30, "audit": 60}
    write_task(world, trial.folder, split=split, search={"generations": 3, "max_agents": 3})
    trial.service = Simulator(world, fresh=False)
    evo_mas.diagnose(trial.task, trial.out, transport=trial.service)
    assert trial.run(report=True).audit.verdict == "better"
    return trial


@pytest.fixture(scope="package")
def run(trial):
    return evo_mas.open_run(trial.out)


@pytest.fixture
def rewritten(trial, tmp_path):
    """Makes a copy of the run with some of its records replaced."""

    def rewrite(*records):
        folder = shutil.copytree(trial.folder, tmp_path / "it's a $copy") / trial.out.name
        with open_database(folder, write=True) as database:
            RunStore(database).write(*records)
        return folder

    return rewrite


# Playwright keeps an event loop running in this thread, so it must end before other modules' tests.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = (
            shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
        )
        if not program and not shutil.which(playwright.chromium.executable_path):
            stop = pytest.fail if os.environ.get("CI") else pytest.skip
            stop("needs Chromium: install your system's, or run `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(params=WIDTHS)
def width(request):
    """A test that uses this runs on a laptop and on a phone."""
    return WIDTHS[request.param]


@pytest.fixture(scope="module")
def tab(browser, tmp_path_factory):
    """One page and one address for all tests, so that Chromium compiles the charting library once."""
    page = browser.new_page(
        permissions=["clipboard-read", "clipboard-write"], offline=True, reduced_motion="reduce"
    )
    return page, tmp_path_factory.mktemp("tab") / "report.html"


@pytest.fixture
def visit(browser, tab, request):
    """Opens a report. The test fails if the page asks for anything else, or logs anything."""
    complaints, (shared, copy) = [], tab
    listeners = {
        "request": lambda asked: asked.url == copy.as_uri() or complaints.append(asked.url),
        "console": lambda message: complaints.append(message.text),
        "pageerror": lambda error: complaints.append(error),
    }

    def open_page(path, address="", *, width=WIDTHS["wide"], color_scheme="light", scripts=True):
        page = shared
        if not scripts:
            page = closing.enter_context(browser.new_page(offline=True, java_script_enabled=False))
        if "width" in request.fixturenames:
            width = request.getfixturevalue("width")
        page.set_viewport_size({"width": width, "height": 740})
        page.emulate_media(color_scheme=color_scheme)
        page.mouse.move(0, 0)
        closing.callback(page.goto, "about:blank")
        for event, listener in listeners.items():
            page.on(event, listener)
            closing.callback(page.remove_listener, event, listener)
        shutil.copyfile(path, copy)
        page.goto(copy.as_uri() + address)
        return page

    with ExitStack() as closing:
        yield open_page
    assert complaints == []
