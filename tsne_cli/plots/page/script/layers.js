// Which rows are drawn over which, and how large and how clear.

import { GREY } from "coloring";
import { SHAPES } from "renderer";
import { maskOf, NO_ROWS, rowsWhere, shuffled } from "rows";
import { isShown, state, watch } from "state";
import { content } from "unpacking";

export const MOST_RINGED = 30;
const LARGEST_ENLARGED = 4.5;
const [BLACK, WHITE] = [
  [0.1, 0.12, 0.16, 1],
  [1, 1, 1, 1],
];
const [OLD, FADED] = [
  [0.85, 0.86, 0.88, 1],
  [0.89, 0.895, 0.905, 0.85],
];

let colors;
let lists;

watch(["coloring"], () => {
  const { classes, codes } = state.coloring;
  const palette = classes.map(({ color }) => Number.parseInt(color.slice(1), 16));
  colors = new Uint8Array(4 * content.rows);
  for (let row = 0; row < content.rows; row++) {
    for (let channel = 0; channel < 3; channel++)
      colors[4 * row + channel] = palette[codes[row]] >> (16 - 8 * channel);
  }
});

// Rows are drawn in a random order, so that no class covers another.
watch(["chosen"], () => {
  const { classes, codes, bySize = [] } = state.coloring;
  const isChosen = state.chosen.length ? maskOf(state.chosen) : null;
  const shown = rowsWhere(isShown, shuffled);
  const bright = isChosen ? rowsWhere((row) => isChosen[row], shown) : shown;
  const rareBelow = Math.min(content.rows / 100, 200, content.rows / bySize.length / 3);
  const kinds = classes.map((own) =>
    own.color === GREY ? 0 : own.name && own.count < rareBelow ? 2 : 1,
  );
  const [grey, usual, rare] = [0, 1, 2].map((kind) =>
    rowsWhere((row) => kinds[codes[row]] === kind, bright),
  );
  const faded = isChosen ? rowsWhere((row) => !isChosen[row], shown) : NO_ROWS;
  const novel = content.novel ? rowsWhere((row) => content.novel[row], bright) : NO_ROWS;
  lists = { bright, faded, grey, usual, rare, novel };
});

/** In pixels. Dots grow as the view comes closer, but more slowly than the gaps between them. */
export function dotSize(camera, rows = content.rows) {
  const room = Math.sqrt(Math.min(camera.width, camera.height) / 750);
  return Math.min(Math.max(90 / rows ** 0.33, 1.8) * room * Math.max(camera.zoom, 1) ** 0.5, 10);
}

/** Where many dots overlap each is faint, so that both their number and their mix still show. */
function opacityOf(camera, size, rows) {
  const [across, up] = camera.scales;
  const overlap = (camera.crowding / (across * up)) * (rows / content.rows) * 0.6 * size ** 2;
  return camera.isSolid ? 1 : Math.min(Math.max(2.2 / overlap, 0.25), 0.9);
}

export function layersOf(camera) {
  const { bright, faded, grey, usual, rare, novel } = lists;
  const ringed = state.chosen.length && state.chosen.length <= MOST_RINGED ? bright : NO_ROWS;
  const base = dotSize(camera);
  // A few rows of a large map would be lost at its usual size.
  const size = Math.max(
    base,
    ringed.length ? 9 : Math.min(dotSize(camera, bright.length), LARGEST_ENLARGED),
  );
  const dots = {
    points: camera.points,
    colors,
    size,
    opacity: ringed.length ? 1 : opacityOf(camera, size, bright.length),
    shape: state.coloring.column?.isPredicted ? SHAPES.ring : SHAPES.dot,
    haze: camera.isSolid && !ringed.length ? 0.45 : 0,
    rim: size > 6 ? 0.7 : 0,
  };
  const marks = { points: camera.points, isOnTop: true };
  return [
    camera.backdrop && {
      points: camera.backdrop,
      tint: OLD,
      size: dotSize(camera, camera.backdrop[0].length),
    },
    {
      ...dots,
      rows: faded,
      size: base,
      tint: FADED,
      opacity: opacityOf(camera, base, faded.length),
      isOnTop: true,
    },
    // Black round white shows on any colour.
    { ...marks, rows: ringed, tint: BLACK, size: size + 10 },
    { ...marks, rows: ringed, tint: WHITE, size: size + 5 },
    { ...dots, rows: grey, isOnTop: true },
    { ...dots, rows: usual },
    { ...dots, rows: rare, size: Math.max(size, 5), opacity: 1 },
    { ...marks, rows: novel, tint: BLACK, shape: SHAPES.cross, size: size + 4 },
  ].filter(Boolean);
}
