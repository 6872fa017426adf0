// The page's behaviour. Users' text reaches the page through textContent only, never as markup.
"use strict";

const MOST_LAYERS = 6;
const MOST_TIP_LINES = 25;
const MOST_RINGED = 2000;
const byId = (id) => document.getElementById(id);
const content = JSON.parse(byId("content").textContent);
const map = byId("map");
const state = { view: 0, coloring: 0, hidden: new Set(), chosen: [], tool: "pan", resets: 0 };

function unpack(text, Kind) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = letters.charCodeAt(place);
  return new Kind(bytes.buffer);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

for (const view of content.views) {
  view.points = view.points.map((axis) => unpack(axis, Float32Array));
  view.backdrop &&= view.backdrop.map((axis) => unpack(axis, Float32Array));
}
for (const column of content.columns) {
  const codes = column.codes && unpack(column.codes, Uint32Array);
  column.place = codes ? (row) => codes[row] : (row) => row;
}
for (const coloring of content.colorings) {
  coloring.codes = unpack(coloring.codes, Uint8Array);
  for (const group of coloring.groups) group.rows = [];
  coloring.codes.forEach((code, row) => coloring.groups[code].rows.push(row));
}

const currentView = () => content.views[state.view];
const currentColoring = () => content.colorings[state.coloring];
const isShown = (row) => !state.hidden.has(currentColoring().codes[row]);
const isSolid = () => currentView().points.length === 3;
const traceType = () => (isSolid() ? "scatter3d" : "scattergl");

function trace(rows, marker) {
  const [x, y, z] = currentView().points.map((axis) => Float32Array.from(rows, (row) => axis[row]));
  const type = traceType();
  // plotly hands `meta` back with each event, and leaves a function in it alone.
  return { type, mode: "markers", x, y, z, marker, hoverinfo: "none", meta: { rowOf: (n) => rows[n] } };
}

// Classes are drawn in interleaved layers, so that none covers another. Grey goes under them all.
function classTraces() {
  const size = Math.min(Math.max(500 / Math.sqrt(content.rows), 2.5), 9) * (isSolid() ? 0.6 : 1);
  const coloring = currentColoring();
  const layers = isSolid() ? 1 : Math.min(Math.ceil(content.rows / 1000), MOST_LAYERS);
  const [under, middle, over] = [[], [], []];
  for (let layer = 0; layer < layers; layer++) {
    coloring.groups.forEach((group, code) => {
      const rows = group.rows.filter((_, place) => place % layers === layer);
      if (!rows.length || state.hidden.has(code)) return;
      const isRare = group.name && group.rows.length < Math.min(content.rows / 100, 200);
      const marker = { color: group.color, size: isRare ? Math.max(size, 5) : size, opacity: 0.8 };
      (group.color === content.grey ? under : isRare ? over : middle).push(trace(rows, marker));
    });
  }
  const [x, y, z] = currentView().backdrop ?? [];
  const grey = { color: "#dddddd", size };
  const backdrop = x ? [{ type: traceType(), mode: "markers", x, y, z, marker: grey, hoverinfo: "skip" }] : [];
  const novel = content.novel.filter(isShown);
  const cross = { color: "black", symbol: "x", size: isSolid() ? 3 : size + 3, line: { color: "white", width: 1 } };
  return [...backdrop, ...under, ...middle, ...over, ...(novel.length ? [trace(novel, cross)] : [])];
}

function chosenTrace() {
  const rings = { color: "red", symbol: "circle-open", size: isSolid() ? 7 : 16, line: { width: 2 } };
  const dots = { color: "black", size: isSolid() ? 2 : 3, opacity: 0.5 };
  return trace(state.chosen, state.chosen.length <= MOST_RINGED ? rings : dots);
}

// A cube keeps the axes equal, and unlike a long box it fits the camera's view.
function cubeAround(view) {
  const bounds = view.points.map((own, place) => {
    const values = [...own, ...(view.backdrop?.[place] ?? [])];
    return [Math.min, Math.max].map((end) => values.reduce((a, b) => end(a, b)));
  });
  const reach = 0.52 * Math.max(...bounds.map(([low, high]) => high - low));
  return bounds.map(([low, high]) => [(low + high) / 2 - reach, (low + high) / 2 + reach]);
}

function layout() {
  const view = currentView();
  // plotly reads a few HTML tags in titles, so a column's name is escaped.
  const axis = (place) => ({
    title: { text: view.axes[place].replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`) },
    showticklabels: !isSolid() && !view.toScale && Boolean(view.axes[1]),
    showgrid: isSolid(),
    zeroline: false,
  });
  const side = (place) => ({ ...axis(place), range: (view.cube ??= cubeAround(view))[place] });
  const axes = isSolid()
    ? { scene: { xaxis: side(0), yaxis: side(1), zaxis: side(2), aspectmode: "cube" } }
    : { xaxis: axis(0), yaxis: { ...axis(1), scaleanchor: view.toScale ? "x" : false } };
  return {
    ...axes,
    dragmode: isSolid() ? "orbit" : state.tool,
    hovermode: "closest",
    showlegend: false,
    margin: { l: 45, r: 10, t: 10, b: 45 },
    uirevision: `${state.view} ${state.resets}`,
    selectionrevision: Math.random(),
  };
}

let traces = [];

function draw({ classesChanged = true } = {}) {
  if (classesChanged) traces = classTraces();
  for (const each of traces) each.selectedpoints = null;
  const count = state.chosen.length.toLocaleString("en");
  byId("download").disabled = !state.chosen.length;
  byId("download").textContent = state.chosen.length
    ? `Download ${count} ${state.chosen.length === 1 ? "row" : "rows"}`
    : "No rows chosen";
  byId("lasso").disabled = isSolid();
  const options = { scrollZoom: true, displayModeBar: false, responsive: true };
  return Plotly.react(map, [...traces, chosenTrace()], layout(), options);
}

function choose(rows) {
  state.chosen = rows;
  return draw({ classesChanged: false });
}

function matches() {
  const wanted = byId("search").value.trim().toLowerCase();
  if (!wanted) return [];
  const searched = content.columns.filter((column) => !/^tsne_\d$/.test(column.name));
  const rowsWhere = (test) => {
    const hits = searched.map((column) => column.values.map((cell) => test(cell.toLowerCase())));
    const rows = [];
    for (let row = 0; row < content.rows; row++) {
      if (isShown(row) && searched.some((column, n) => hits[n][column.place(row)])) rows.push(row);
    }
    return rows;
  };
  const exact = rowsWhere((cell) => cell === wanted);
  return exact.length ? exact : rowsWhere((cell) => cell.includes(wanted));
}

function toggle(code, alone) {
  const others = currentColoring().groups.map((_, n) => n).filter((n) => n !== code);
  if (alone) state.hidden = new Set(others.every((n) => state.hidden.has(n)) ? [] : others);
  else if (!state.hidden.delete(code)) state.hidden.add(code);
  state.chosen = byId("search").value ? matches() : state.chosen.filter(isShown);
  showLegend();
  draw();
}

function showLegend() {
  const { groups, scale } = currentColoring();
  const entries = groups.flatMap((group, code) => {
    if (!group.name) return [];
    const text = `${group.name} (${group.rows.length.toLocaleString("en")})`;
    const swatch = element("i", { style: `background: ${group.color}` });
    const onclick = (event) => toggle(code, event.shiftKey);
    return element("button", { onclick, ariaPressed: !state.hidden.has(code) }, swatch, text);
  });
  if (scale) {
    const [low, high] = scale.ends;
    const digits = Math.min(3 + Math.log10(Math.max(Math.abs(high) / (high - low), 1)), 17);
    const ends = scale.ends.map((end) => element("span", {}, String(Number(end.toPrecision(digits)))));
    const style = `background: linear-gradient(to right, ${scale.shades})`;
    entries.push(element("div", { className: "bar", style }), element("div", { className: "ends" }, ...ends));
  }
  if (content.novel.length) entries.push(element("div", {}, `✖ novel (${content.novel.length})`));
  byId("legend").replaceChildren(...entries);
}

function showTip({ points: [point] }) {
  const row = point.data.meta.rowOf(point.pointNumber);
  const lines = content.columns.slice(0, MOST_TIP_LINES).map((column) => {
    const cell = column.values[column.place(row)];
    return element("div", {}, element("b", {}, column.name), cell.slice(0, 300));
  });
  byId("tip").replaceChildren(...lines);
  byId("tip").hidden = false;
}

function moveTip({ clientX, clientY }) {
  const isLow = clientY > innerHeight / 2;
  Object.assign(byId("tip").style, {
    left: `${clientX + 14}px`,
    top: isLow ? "auto" : `${clientY + 14}px`,
    bottom: isLow ? `${innerHeight - clientY + 14}px` : "auto",
  });
}

function download() {
  const cell = (column, row) => (column.saved ?? column.values)[column.place(row)];
  const lines = state.chosen.map((row) => content.columns.map((column) => cell(column, row)).join());
  const text = [content.columns.map((column) => column.heading).join(), ...lines, ""].join("\n");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("a", { href, download: "chosen.tsne.csv" }).click();
}

function offer(id, choices) {
  byId(id).append(...choices.map((choice) => element("option", {}, choice.title)));
  byId(id).parentElement.hidden = choices.length < 2;
  byId(id).onchange = () => {
    state[id] = byId(id).selectedIndex;
    if (id === "coloring") state.hidden.clear();
    showLegend();
    draw();
  };
}

offer("view", content.views);
offer("coloring", content.colorings);
showLegend();
for (const tool of ["pan", "lasso"]) {
  byId(tool).onclick = () => {
    byId(state.tool).ariaPressed = false;
    byId((state.tool = tool)).ariaPressed = true;
    Plotly.relayout(map, { dragmode: isSolid() ? "orbit" : tool });
  };
}
byId("reset").onclick = () => {
  byId("search").value = "";
  state.resets++;
  choose([]);
};
let searchTimer;
byId("search").oninput = () => {
  clearTimeout(searchTimer);
  searchTimer = setTimeout(() => choose(matches()), 250);
};
byId("download").onclick = download;
addEventListener("mousemove", moveTip);

draw().then(() => {
  map.on("plotly_hover", showTip);
  map.on("plotly_unhover", () => (byId("tip").hidden = true));
  map.on("plotly_selected", (selection) => {
    if (!selection?.lassoPoints) return;
    const own = selection.points.filter((point) => point.data.meta);
    const rows = new Set(own.map((point) => point.data.meta.rowOf(point.pointNumber)));
    byId("search").value = "";
    choose([...rows].sort((a, b) => a - b));
  });
  document.body.dataset.ready = true;
});
