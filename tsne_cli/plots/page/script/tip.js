// The start of a row, beside the pointer.

import { listOf, withoutPixels } from "cells";
import { inReadingOrder } from "columns";
import { byId, faint, refill } from "dom";
import { pictureOfRow } from "pictures";
import { state, watch } from "state";
import { counted } from "text";

const [MOST_LINES, LONGEST_CELL] = [10, 160];
const [GAP, EDGE] = [14, 8];

const tip = byId("tip");
let columns;

watch(["coloring"], () => {
  const own = state.coloring.column;
  const all = inReadingOrder(own).filter((column) => !column.isAxis);
  columns = withoutPixels(all);
  if (own?.rows && !columns.includes(own)) columns.push(own);
});

export function showTip(row, x, y) {
  tip.hidden = false;
  // Lines go until it fits the window.
  for (let lines = Math.min(columns.length, MOST_LINES); lines > 0; lines--) {
    const rest = columns.length - lines;
    const more = rest > 0 && faint(`Click for ${counted(rest, "more column")}`);
    refill(tip, pictureOfRow(row), listOf(row, columns.slice(0, lines), LONGEST_CELL), more);
    if (tip.scrollHeight <= tip.clientHeight) break;
  }
  const beside = (place, size, room) =>
    Math.max(place + GAP + size + EDGE <= room ? place + GAP : place - GAP - size, EDGE);
  tip.style.left = `${beside(x, tip.offsetWidth, innerWidth)}px`;
  tip.style.top = `${beside(y, tip.offsetHeight, innerHeight)}px`;
}

export function hideTip() {
  tip.hidden = true;
}
