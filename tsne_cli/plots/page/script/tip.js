// The start of a row, beside the pointer.

import { columnsOf, listOf, withoutPixels } from "cells";
import { byId, faint, refill } from "dom";
import { pictureOfRow } from "pictures";
import { counted } from "text";

const [MOST_LINES, LONGEST_CELL] = [10, 160];
const [GAP, EDGE] = [14, 8];

const tip = byId("tip");

export function showTip(row, x, y) {
  const columns = withoutPixels(columnsOf(row)).filter((column) => !column.isAxis);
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
