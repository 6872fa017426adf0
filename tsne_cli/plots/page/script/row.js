// The open row: all its cells, and its nearest rows in the data.

import { columnsOf, listOf, tableOf, withoutPixels } from "cells";
import { inReadingOrder, rowNumbers } from "columns";
import { button, byId, element, faint, refill } from "dom";
import { reveal } from "map";
import { neighborsOf, ranksOnMap } from "neighbors";
import { pictureOfRow } from "pictures";
import { choose, kept, state, update, watch } from "state";
import { counted, grouped } from "text";
import { content } from "unpacking";

const FIRST_CELLS = 14;
const MOST_COLUMNS = 8;
// A neighbour is far if the map has this many rows nearer, or a quarter of a small map.
const FAR = Math.min(100, Math.max(content.rows / 4, 20));

const panel = byId("row");
let opener = null;

function cellsOf(row, isWhole) {
  const all = columnsOf(row);
  const shown = isWhole ? all : withoutPixels(all).slice(0, FIRST_CELLS);
  const rest = all.length - shown.length;
  const filled = content.features?.filled ?? [];
  const guessed = shown.filter((column) => column.isFeature && filled.includes(column.name));
  return [
    listOf(row, shown),
    rest > 0 && button("link", "whole", () => show(true), `Show ${counted(rest, "more column")}`),
    guessed.length > 0 &&
      faint(
        `Gaps were filled before the map was made, in ${guessed.map((column) => column.name).join(", ")}.`,
      ),
  ];
}

function nearestTo(row) {
  const near = neighborsOf(row);
  if (!near.length)
    return [
      faint(
        "This page holds no nearest rows. One from tsne embed or tsne explain does, unless it is very large.",
      ),
    ];
  if (content.views[0].backdrop)
    return [faint(`Lines lead to its ${near.length} nearest rows on the old map.`)];
  const ranks = ranksOnMap(row, near);
  const far = ranks.filter((rank) => rank > FAR).length;
  const cell = (place) =>
    element("span", { className: ranks[place] > FAR ? "warning" : "" }, grouped(ranks[place]));
  const chooseAll = (event) => {
    choose([row, ...near], kept(event));
    reveal(state.chosen);
  };
  return [
    element("h3", {}, `Its ${near.length} nearest rows in the data`),
    faint(
      "Lines lead to them. ",
      far
        ? element("span", { className: "warning" }, `The map puts ${far} of them far away.`)
        : "The map keeps them close.",
    ),
    tableOf(near, withoutPixels(inReadingOrder(state.coloring.column)).slice(0, MOST_COLUMNS), {
      name: "rank on map",
      cell,
    }),
    button("link", "choose", chooseAll, "Choose it and them"),
  ];
}

function show(isWhole = false) {
  const { row } = state;
  if (row === null) return;
  const close = button("", "close", () => update({ row: null }), "Close");
  const title = element("h2", {}, `Row ${rowNumbers.text(row)}`);
  refill(
    panel,
    element("div", { className: "heading" }, title, close),
    pictureOfRow(row),
    ...cellsOf(row, isWhole),
    ...nearestTo(row),
  );
}

watch(["row", "coloring"], () => show());

// The focus follows a row from the table that opened it, and goes back there.
watch(["row"], () => {
  const [focused, isOpen] = [document.activeElement, state.row !== null];
  const isFromTable = byId("choice").contains(focused);
  const wasInside = panel.contains(focused);
  panel.hidden = !isOpen;
  byId("choice").hidden = isOpen;
  if (isOpen && !wasInside) opener = isFromTable ? focused : null;
  if (isOpen && isFromTable) panel.focus({ preventScroll: true });
  if (isOpen) panel.scrollIntoView({ block: "nearest" });
  else if (wasInside) (opener?.isConnected ? opener : byId("map")).focus();
});
