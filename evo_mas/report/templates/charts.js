"use strict";
// The report's charts. Each function returns Plotly's traces and layout.

const run = JSON.parse(document.getElementById("data").textContent);
const teams = new Map(run.teams.map((team) => [team.id, team]));

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
// Plotly reads a few HTML tags in labels.
const inert = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

function layout(x = {}, y = {}, more = {}) {
  const axis = { gridcolor: colour("line"), zeroline: false, automargin: true, fixedrange: true, ticklabelstandoff: 5 };
  return {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("muted") },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    margin: { l: 8, r: 8, t: 8, b: 8 },
    hovermode: "closest",
    hoverdistance: 8,
    hoverlabel: { bgcolor: colour("panel"), bordercolor: colour("faint"), font: { color: colour("ink") } },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
    xaxis: { ...axis, ...x },
    yaxis: { ...axis, ...y },
    ...more,
  };
}

const titled = (text) => ({ title: { text, standoff: 10 } });
const accuracyAxis = () => ({ ...titled(`dev ${run.objective}`), tickformat: ".0%" });

function stepAxis(last = run.generations.at(-1)?.index ?? 0) {
  return { showgrid: false, tickformat: "d", ...(last < 6 && { dtick: 1 }) };
}

const title = (team) => [team.id, ...(team.marks ?? [])].join(", ");

function figures(team) {
  const cost = team.cost.toLocaleString("en", team.cost < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
  return `${(100 * team.accuracy).toFixed(1)}% on ${team.rows} rows, ${cost} ${run.costUnit}`;
}

const caption = (team) => `<b>${inert(title(team))}</b><br>${figures(team)}<br>${team.shape}; from ${inert(team.operator)}`;

function dots(name, group, x, marker, more = {}) {
  return {
    name,
    mode: "markers",
    x: group.map(x),
    y: group.map((team) => team.accuracy),
    customdata: group.map((team) => team.id),
    text: group.map(caption),
    hoverinfo: "text",
    marker,
    ...more,
  };
}

function whiskers(group, name) {
  const reach = (end) => group.map((team) => Math.abs((team.interval?.[end] ?? team.accuracy) - team.accuracy));
  return { error_y: { array: reach(1), arrayminus: reach(0), color: colour(name), thickness: 1, width: 3 } };
}

// The layers that the front and the lineage share, from the bottom up.
function population(x, current, withIntervals) {
  const baseline = run.teams.filter((team) => team.id === run.baseline);
  const front = run.front.filter((id) => id !== run.baseline).map((id) => teams.get(id));
  const rest = run.teams.filter((team) => team.id !== run.baseline && !run.front.includes(team.id));
  const rim = { color: colour("panel"), width: 1.5 };
  const ring = { size: 22, symbol: "circle-open", color: colour("ink"), line: { width: 1.5 } };
  const crowd = { color: colour("faint"), size: rest.length > 300 ? 4 : 7 };
  const bars = (group, name) => (withIntervals ? whiskers(group, name) : {});
  return [
    dots("partly measured", rest.filter((team) => !team.complete), x, { ...crowd, symbol: "circle-open" }),
    dots("off the front", rest.filter((team) => team.complete), x, crowd),
    dots("front", front, x, { color: colour("accent"), size: 12, line: rim }, bars(front, "accent")),
    dots("baseline", baseline, x, { color: colour("warm"), size: 13, symbol: "diamond", line: rim }, bars(baseline, "warm")),
    dots("", [teams.get(current)].filter(Boolean), x, ring, { showlegend: false, hoverinfo: "skip", customdata: null }),
  ].filter((trace) => trace.x.length);
}

function guide(x, y, line) {
  return { x, y, mode: "lines", line, hoverinfo: "skip", showlegend: false };
}

// A log scale has no zero, so teams that cost nothing get a place of their own at its left.
function costAxis() {
  const paid = run.teams.map((team) => team.cost).filter(Boolean).sort((a, b) => a - b);
  const [least, most] = [paid[0], paid.at(-1)];
  const free = paid.length < run.teams.length;
  if (!paid.length) return [() => 0, { tickvals: [0] }, []];
  if (most <= 4 * least) return [(team) => team.cost, {}, []];
  const ticks = [];
  for (let power = Math.floor(Math.log10(least)); 10 ** power <= 2 * most; power++) {
    ticks.push(...(most > 300 * least ? [1] : [1, 2, 5]).map((digit) => Number(`${digit}e${power}`)));
  }
  const gap = (most / least) ** 0.08;
  const zero = least / gap ** 2;
  const tickvals = ticks.filter((tick) => tick > least / gap ** 0.5);
  const ticktext = tickvals.map((tick) => tick.toLocaleString("en", { maximumSignificantDigits: 1 }));
  const axis = { type: "log", tickvals: free ? [zero, ...tickvals] : tickvals, ticktext: free ? ["0", ...ticktext] : ticktext };
  const line = { color: colour("faint"), width: 1, dash: "dash" };
  const cut = { type: "line", x0: least / gap, x1: least / gap, yref: "paper", y0: 0, y1: 1, line };
  return [(team) => team.cost || zero, axis, free ? [cut] : []];
}

function frontChart(current) {
  const [place, scale, shapes] = costAxis();
  // The best accuracy that each cost buys. Teams that are on the front for their size lie under it.
  const stairs = [];
  for (const team of run.front.map((id) => teams.get(id)).sort((a, b) => a.cost - b.cost)) {
    if (!stairs.length || team.accuracy > stairs.at(-1).accuracy) stairs.push(team);
  }
  const line = { color: colour("accent"), width: 1.5, shape: "hv", dash: "dot" };
  const traces = [
    guide(stairs.map(place), stairs.map((team) => team.accuracy), line),
    ...population(place, current, true),
  ];
  return [traces, layout({ ...titled(run.costUnit), ...scale }, accuracyAxis(), { shapes })];
}

function lineageChart(current, step) {
  const ancestors = new Set([current].filter((id) => teams.has(id)));
  const [x, y] = [[], []];
  for (const id of ancestors) {
    const child = teams.get(id);
    for (const parent of child.parents.map((name) => teams.get(name)).filter(Boolean)) {
      ancestors.add(parent.id);
      x.push(parent.generation, child.generation, null);
      y.push(parent.accuracy, child.accuracy, null);
    }
  }
  const traces = [...population((team) => team.generation, current, false), guide(x, y, { color: colour("good"), width: 2 })];
  const last = run.teams.reduce((latest, team) => Math.max(latest, team.generation), 0);
  return [traces, layout({ ...stepAxis(last), ...titled(step) }, accuracyAxis())];
}

function series(name, generations, read, shade) {
  return {
    name,
    x: generations.map((generation) => generation.index),
    y: generations.map(read),
    mode: generations.length < 16 ? "lines+markers" : "lines",
    line: { color: colour(shade), width: 2 },
    marker: { size: 5 },
  };
}

function progressChart(field) {
  const format = { best_accuracy: ".0%", mean_tokens: ",.0f" }[field] ?? ".3~r";
  const trace = series("", run.generations, (generation) => generation[field], "accent");
  return [[trace], layout(stepAxis(), { tickformat: format, rangemode: "tozero", nticks: 5 }, { hovermode: "x" })];
}

// A row for each figure of the controller, whatever they are, each shaded over its own range.
function controlChart() {
  const generations = run.generations.filter((generation) => Object.keys(generation.control).length);
  const names = [...new Set(generations.flatMap((generation) => Object.keys(generation.control)))];
  const values = names.map((name) => generations.map((generation) => generation.control[name] ?? null));
  const shaded = (row) => {
    const [least, most] = [Math.min(0, ...row), Math.max(...row)];
    return row.map((value) => (value === null ? null : (value - least) / (most - least || 1)));
  };
  const figures = {
    type: "heatmap",
    x: generations.map((generation) => generation.index),
    y: names.map((name) => inert(name.replaceAll("_", " "))),
    z: values.map(shaded),
    customdata: values,
    colorscale: [[0, colour("well")], [1, colour("accent")]],
    showscale: false,
    ygap: 2,
    hovertemplate: "%{y}: %{customdata:.3~r}<extra></extra>",
  };
  const injected = run.generations.filter((generation) => generation.injection);
  const injections = {
    ...series("", injected, () => "failure found", "warm"),
    mode: "markers",
    marker: { symbol: "triangle-up", size: 9, color: colour("warm") },
    text: injected.map((generation) => inert(generation.injection)),
    hoverinfo: "text",
  };
  const y = { type: "category", autorange: "reversed", showgrid: false, dtick: 1, ticks: "" };
  return [[figures, injections], layout(stepAxis(), y, { showlegend: false })];
}
