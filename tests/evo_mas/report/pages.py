"""Helpers for tests of the page."""

from playwright.sync_api import expect

MARKUP = "</script></template></pre><img src=x><b>\"'{{ 1 }}&amp;<!--<script>"


def dear_child(run, genome, **fields):
    """A team far to the right of all that the search found, and the run's record with it on the front."""
    made = {"id": genome.id, "team": genome, "parents": [run.record.baseline], "tokens": 1e6}
    record = run.record.model_copy(update={"front": [*run.record.front, genome.id]})
    return run.selected.model_copy(update=made | fields), record


def point_at(page, chart, team, named=None):
    """Moves the mouse to where the chart drew the team, and gives that place."""
    page.locator(chart).evaluate("(chart) => chart.scrollIntoView({ block: 'center' })")
    x, y = page.locator(chart).evaluate(
        """(chart, id) => {
            const dots = [...chart.querySelectorAll(".scatterlayer .point")];
            const box = dots.find((dot) => dot.__data__.data === id).getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2];
        }""",
        team,
    )
    page.mouse.move(x, y)
    expect(page.locator(f"{chart} .hovertext")).to_contain_text(team if named is None else named)
    return x, y


def hidden_or_clipped(page):
    """With everything unfolded: the texts that a reader could not see whole without scrolling a box."""
    return page.evaluate(
        """() => {
            document.querySelectorAll("details").forEach((details) => (details.open = true));
            const parts = [...document.querySelectorAll("main :is(td, pre, code, p, li, dd, .reason)")];
            return parts
                .filter((part) => part.textContent.trim() && !part.closest(".matrix"))
                .filter((part) => {
                    const box = part.getBoundingClientRect();
                    const over = (side) => part[`scroll${side}`] > part[`client${side}`] + 1;
                    const cut = over("Height") || over("Width");
                    return !box.width || box.right > innerWidth || (part.clientWidth && cut);
                })
                .map((part) => part.outerHTML.slice(0, 100));
        }"""
    )
