// The mouse, fingers and keys on the map, and the buttons over it.

import { byId } from "dom";
import { camera, redraw, rowAt, rowsWithin, showPassing } from "map";
import { choose, kept, state, update, watch } from "state";
import { hideTip, showTip } from "tip";

// In pixels: how far a click may slip, and how near a point it must be.
const SLIP = 5;
const REACH = { mouse: 12, touch: 22 };
const [KEY_STEP, ZOOM_STEP] = [40, 1.5];

const map = byId("map");
const pointers = new Map();
let gesture = null;
let hovering = null;

function placeOf(event) {
  const { left, top } = map.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

const distance = ([x1, y1], [x2, y2]) => Math.hypot(x2 - x1, y2 - y1);
const rowUnder = (event) => rowAt(...placeOf(event), REACH[event.pointerType] ?? REACH.mouse);

function hover(row, event) {
  cancelAnimationFrame(hovering);
  showPassing({ hovered: row });
  map.classList.toggle("pointing", row !== null && !state.isLassoing);
  if (row === null) hideTip();
  else showTip(row, event.clientX, event.clientY);
}

function move(change) {
  change();
  hover(null);
  redraw();
}

const drag = (right, down, isPan) =>
  move(() => (camera.isSolid && !isPan ? camera.turn(right, down) : camera.pan(right, down)));

map.onpointerdown = (event) => {
  map.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, placeOf(event));
  const isAlone = pointers.size === 1;
  gesture = {
    start: placeOf(event),
    hasMoved: !isAlone,
    corners: isAlone && state.isLassoing && !event.button ? [placeOf(event)] : null,
  };
};

map.onpointermove = (event) => {
  const [before, now] = [pointers.get(event.pointerId), placeOf(event)];
  if (!before) {
    cancelAnimationFrame(hovering);
    hovering = requestAnimationFrame(() => hover(rowUnder(event), event));
    return;
  }
  gesture.hasMoved ||= distance(gesture.start, now) > SLIP;
  if (!gesture.hasMoved) return;
  const other = [...pointers.values()].find((place) => place !== before);
  const [right, down] = [now[0] - before[0], now[1] - before[1]];
  pointers.set(event.pointerId, now);
  if (other) {
    drag(right / 2, down / 2, true);
    camera.zoomBy(
      distance(now, other) / distance(before, other) || 1,
      (now[0] + other[0]) / 2,
      (now[1] + other[1]) / 2,
    );
  } else if (gesture.corners) {
    gesture.corners.push(now);
    hover(null);
    showPassing({ lasso: gesture.corners });
  } else drag(right, down, event.shiftKey || event.buttons > 1);
};

function release(event) {
  showPassing({ lasso: [] });
  return pointers.delete(event.pointerId);
}

map.onpointercancel = release;
map.onpointerup = (event) => {
  if (!release(event)) return;
  if (!gesture.hasMoved) {
    const row = rowUnder(event);
    if (row !== null && (state.isAdding || event.shiftKey)) choose([row], state.picked);
    update({ row });
  } else if (gesture.corners) choose(rowsWithin(gesture.corners), kept(event));
};
map.onpointerleave = () => hover(null);

map.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    // A wheel may count in lines, and a pinch on a touchpad comes in small steps with Control.
    const pixels = event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 5 : 1);
    move(() => camera.zoomBy(Math.exp(-pixels / 500), ...placeOf(event)));
  },
  { passive: false },
);

const zoomBy = (factor) => move(() => camera.zoomBy(factor));

map.onkeydown = (event) => {
  const action = {
    ArrowLeft: () => drag(KEY_STEP, 0, event.shiftKey),
    ArrowRight: () => drag(-KEY_STEP, 0, event.shiftKey),
    ArrowUp: () => drag(0, KEY_STEP, event.shiftKey),
    ArrowDown: () => drag(0, -KEY_STEP, event.shiftKey),
    "+": () => zoomBy(ZOOM_STEP),
    "=": () => zoomBy(ZOOM_STEP),
    "-": () => zoomBy(1 / ZOOM_STEP),
    Enter: () => update({ row: rowAt(camera.width / 2, camera.height / 2, Infinity) }),
  }[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};

byId("zoom-in").onclick = () => zoomBy(ZOOM_STEP);
byId("zoom-out").onclick = () => zoomBy(1 / ZOOM_STEP);
byId("reset").onclick = () => move(() => camera.reset());
for (const [id, part] of Object.entries({
  lasso: "isLassoing",
  add: "isAdding",
  naming: "isNaming",
})) {
  byId(id).onclick = () => update({ [part]: !state[part] });
  watch([part], () => byId(id).setAttribute("aria-pressed", state[part]));
}
watch(["isLassoing"], () => map.classList.toggle("lassoing", state.isLassoing));
