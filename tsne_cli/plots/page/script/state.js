// What the user has asked for. Each part of the page watches what it shows of this.

import { coloringOf } from "coloring";
import { colorings } from "columns";
import { maskOf, NO_ROWS, rowsWhere } from "rows";
import { content } from "unpacking";

export const state = {
  view: content.views[0],
  coloring: coloringOf(content.startsPlain ? null : colorings[0]),
  /** Codes of the colouring's classes: these are hidden or, with `alone`, all the others are. */
  hidden: { codes: new Set(), alone: false },
  /** Which of the new rows on an old map are shown: "all", "novel" or "familiar". */
  novelty: "all",
  /** The rows that were asked for, and the search that found them if one did. */
  picked: NO_ROWS,
  search: null,
  /** Those of them that are shown. Only `update` sets this. */
  chosen: NO_ROWS,
  /** The row that is open. */
  row: null,
  isLassoing: false,
  isAdding: false,
  isNaming: true,
};

/** The parts of the state that decide which rows are shown. */
export const SHOWING = ["coloring", "hidden", "novelty"];

export const isClassShown = (code) => state.hidden.codes.has(code) === state.hidden.alone;

export const isShown = (row) =>
  isClassShown(state.coloring.codes[row]) &&
  (state.novelty === "all" || Boolean(content.novel[row]) === (state.novelty === "novel"));

export const colorOf = (row) => state.coloring.classes[state.coloring.codes[row]].color;

const watchers = [];

/** Runs now, and whenever one of these parts changes. */
export function watch(parts, show) {
  watchers.push({ parts, show });
  show();
}

export function update(changes) {
  Object.assign(state, changes);
  const changed = Object.keys(changes);
  if (changed.some((part) => part === "picked" || SHOWING.includes(part))) {
    state.chosen = rowsWhere(isShown, state.picked);
    changed.push("chosen");
  }
  for (const { parts, show } of watchers) if (parts.some((part) => changed.includes(part))) show();
}

export const nothingHidden = () => ({ codes: new Set(), alone: false });
export const showAll = () => update({ hidden: nothingHidden(), novelty: "all" });
export const colorBy = (column) =>
  update({ coloring: coloringOf(column), hidden: nothingHidden() });

/** The rows that a new choice keeps. */
export const kept = (event) => (state.isAdding || event?.shiftKey ? state.picked : NO_ROWS);

export function choose(rows, earlier = NO_ROWS, search = null) {
  const mask = maskOf(rows, earlier);
  update({ picked: rowsWhere((row) => mask[row]), search, row: null });
}
