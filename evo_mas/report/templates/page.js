"use strict";
// Shows one team at a time. The address names it, so links, a reload and Back all keep it.

const byId = (id) => document.getElementById(id);
const copyOf = (id) => byId(id).content.cloneNode(true);
const ADDRESS = "#team-";
const OVERLAP = 8; // pixels between the centres of two points, under which a click could mean either
const MOST_CHOICES = 12;
let current;

function plot(element, build) {
  return element && Plotly.react(element, ...build(), { displayModeBar: false, responsive: true });
}

function drawTeams() {
  const lineage = byId("lineage-chart");
  plot(byId("front-chart"), () => frontChart(current));
  plot(lineage, () => lineageChart(current, lineage.dataset.step));
}

function drawProgress() {
  for (const element of document.querySelectorAll("[data-series]")) {
    plot(element, () => progressChart(element.dataset.series));
  }
  plot(byId("control-chart"), controlChart);
}

function show(id) {
  if (id === current) return;
  current = id;
  const card = copyOf(!teams.has(id) ? "no-team" : byId(`card-${id}`) ? `card-${id}` : "no-card");
  for (const slot of card.querySelectorAll("[data-part]")) slot.replaceWith(copyOf(`part-${slot.dataset.part}`));
  for (const slot of card.querySelectorAll("[data-id]")) slot.textContent = id;
  byId("card").replaceChildren(card);
  for (const row of document.querySelectorAll(".choices tr")) {
    row.classList.toggle("current", row.dataset.team === id);
  }
  drawTeams();
}

function follow() {
  const named = location.hash.startsWith(ADDRESS);
  // A section's address names no team, so its entry in the history remembers which one was open.
  show(named ? location.hash.slice(ADDRESS.length) : (history.state?.team ?? current ?? run.first));
  history.replaceState({ team: current }, "");
  if (!named) return;
  const heading = byId("card").querySelector("h3");
  heading.focus({ preventScroll: true });
  byId("card").scrollIntoView({ behavior: "instant" });
}

function visit(id) {
  if (location.hash === ADDRESS + id) follow();
  else location.hash = ADDRESS + id;
}

// Where points cover one another, the reader picks: the topmost comes first.
function choose(chart, { xaxis, yaxis, x, y }) {
  const near = [];
  for (const trace of chart.data.filter((trace) => trace.customdata).reverse()) {
    trace.customdata.forEach((id, at) => {
      const apart = Math.hypot(xaxis.d2p(trace.x[at]) - xaxis.d2p(x), yaxis.d2p(trace.y[at]) - yaxis.d2p(y));
      if (apart < OVERLAP) near.push(teams.get(id));
    });
  }
  if (near.length === 1) return visit(near[0].id);
  const chooser = copyOf("chooser").firstElementChild;
  chooser.querySelector("b").textContent = near.length;
  chooser.querySelector("small").hidden = near.length <= MOST_CHOICES;
  for (const team of near.slice(0, MOST_CHOICES)) {
    const link = chooser.appendChild(document.createElement("a"));
    link.href = ADDRESS + team.id;
    link.textContent = `${title(team)}: ${figures(team)}`;
  }
  chart.after(chooser);
  chooser.querySelector("a").focus();
}

async function copy(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code); // a page served over plain HTTP has no clipboard
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

const closeChooser = () => document.querySelector(".chooser")?.remove();

document.documentElement.classList.add("scripted");
document.addEventListener("keydown", (event) => event.key === "Escape" && closeChooser());
document.addEventListener("click", (event) => {
  const { target } = event;
  if (target.matches(".command button")) return copy(target);
  const link = target.closest("a");
  if (link?.hash === location.hash && link.hash.startsWith(ADDRESS)) follow();
  const row = target.closest("tr[data-team]");
  if (row && !link && getSelection().isCollapsed) visit(row.dataset.team);
});

if (teams.has(run.first)) {
  drawProgress();
  follow();
  addEventListener("load", () => setTimeout(follow)); // after the browser has restored its own scrolling
  addEventListener("hashchange", () => {
    closeChooser();
    follow();
  });
  for (const chart of [byId("front-chart"), byId("lineage-chart")]) {
    chart?.on("plotly_click", ({ points }) => {
      closeChooser();
      choose(chart, points[0]);
    });
  }
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    drawTeams();
    drawProgress();
  });
}
