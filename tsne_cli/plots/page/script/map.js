// The map: its dots, the marks and names over them, and which rows are at a place on the screen.

import { Camera } from "camera";
import { byId } from "dom";
import { dotSize, layersOf } from "layers";
import { findClassNames, placeNames, writeNames } from "names";
import { neighborsOf } from "neighbors";
import { Renderer } from "renderer";
import { allRows, rowsWhere } from "rows";
import { isShown, SHOWING, state, watch } from "state";
import { rounded } from "text";

const CHOSEN_REACH = 6;

export let camera;
let renderer = new Renderer(byId("points"));
let isDue = false;
const passing = { hovered: null, lasso: [] };

function mark(tag, attributes) {
  const made = document.createElementNS(byId("marks").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function drawMarks() {
  const [xOf, yOf] = camera.projectors();
  const r = dotSize(camera) / 2 + 3;
  const marks = [mark("polygon", { points: passing.lasso.join(" ") })];
  if (state.row !== null) {
    const [x1, y1] = [xOf(state.row), yOf(state.row)];
    const [nearX, nearY] = camera.projectors(camera.backdrop);
    for (const near of neighborsOf(state.row)) {
      const [x2, y2] = [nearX(near), nearY(near)];
      marks.push(mark("line", { x1, y1, x2, y2 }), mark("circle", { cx: x2, cy: y2, r: r - 1 }));
    }
    marks.push(mark("circle", { class: "open", cx: x1, cy: y1, r: r + 2 }));
  }
  if (passing.hovered !== null)
    marks.push(mark("circle", { cx: xOf(passing.hovered), cy: yOf(passing.hovered), r: r + 1 }));
  byId("marks").replaceChildren(...marks);
}

/** Only raw columns have a unit, so only they get a range. */
function describeAxes() {
  const { axes, toScale } = state.view;
  const lines = axes.map((name, axis) => {
    const [low, high] = camera.rangeOf(axis);
    const range = toScale || !axes[1] ? "" : `, ${rounded(low, high)} to ${rounded(high, low)}`;
    return name && `${"→↑"[axis]} ${name}${range}`;
  });
  byId("axes").textContent = camera.isSolid
    ? "Drag to turn. Shift or two fingers move it."
    : lines.filter(Boolean).join("\n");
}

export function drawNow() {
  if (!isDue) return;
  isDue = false;
  renderer.draw(camera, layersOf(camera));
  placeNames(camera);
  drawMarks();
  describeAxes();
}

export function redraw() {
  if (!isDue) requestAnimationFrame(drawNow);
  isDue = true;
}

/** The `hovered` row or the `lasso`, which leave the dots as they are. */
export function showPassing(changes) {
  Object.assign(passing, changes);
  drawMarks();
}

export function reveal(rows) {
  camera.reveal(rows);
  redraw();
}

/** The nearest shown row within `reach` pixels. Chosen rows are drawn on top, so they go first. */
export function rowAt(x, y, reach) {
  return (
    nearestAmong(state.chosen, x, y, Math.min(reach, CHOSEN_REACH)) ??
    nearestAmong(allRows, x, y, reach)
  );
}

/** In space, the one in front wins among those that are hit. */
function nearestAmong(rows, x, y, reach) {
  const [xOf, yOf, nearnessOf] = camera.projectors();
  const hit = camera.isSolid ? dotSize(camera) / 2 : 0;
  let [found, least] = [null, reach];
  for (let place = 0; place < rows.length; place++) {
    const row = rows[place];
    const across = xOf(row) - x;
    if (Math.abs(across) > reach) continue;
    const distance = Math.sqrt(across ** 2 + (yOf(row) - y) ** 2);
    const cost = distance < hit ? -2 - nearnessOf(row) : distance;
    if (cost < least && isShown(row)) [found, least] = [row, cost];
  }
  return found;
}

/** A row is inside if an odd number of edges lie to its right. Edges are sorted into bands by height. */
export function rowsWithin(corners) {
  const [xOf, yOf] = camera.projectors();
  const bands = new Map();
  const bandOf = (y) => Math.floor(y / 8);
  corners.forEach(([x1, y1], place) => {
    const [x2, y2] = corners.at(place - 1);
    for (let band = bandOf(Math.min(y1, y2)); band <= bandOf(Math.max(y1, y2)); band++) {
      if (!bands.has(band)) bands.set(band, []);
      bands.get(band).push({ x1, y1, y2, slope: (x2 - x1) / (y2 - y1) });
    }
  });
  return rowsWhere((row) => {
    const [x, y] = [xOf(row), yOf(row)];
    let isInside = false;
    for (const { x1, y1, y2, slope } of bands.get(bandOf(y)) ?? []) {
      if (y1 > y !== y2 > y && x < x1 + slope * (y - y1)) isInside = !isInside;
    }
    return isInside && isShown(row);
  });
}

function measure() {
  const { clientWidth: width, clientHeight: height } = byId("map");
  if (width !== camera.width || height !== camera.height) redraw();
  Object.assign(camera, { width, height });
}

watch(["view"], () => {
  camera = new Camera(state.view);
  measure();
});
watch(["view", ...SHOWING], () => findClassNames(camera));
watch(["view", "chosen", "isNaming"], writeNames);
watch(["chosen", "row", "isNaming"], redraw);
new ResizeObserver(measure).observe(byId("map"));

// A phone takes the GPU back from a page in the background.
byId("points").addEventListener("webglcontextlost", (event) => event.preventDefault());
byId("points").addEventListener("webglcontextrestored", () => {
  renderer = new Renderer(byId("points"));
  redraw();
});
