// Rows in print: one as a list of its cells, or many as a table.

import { inReadingOrder } from "columns";
import { button, element, nameOf, swatch } from "dom";
import { reveal, showPassing } from "map";
import { hasPictures, pictureOfRow } from "pictures";
import { colorOf, state, update } from "state";
import { cut } from "text";
import { content } from "unpacking";

const LONGEST_CELL = { plain: 60, prose: 120 };

/** A picture says more than its pixels do. */
export const withoutPixels = (columns) =>
  hasPictures
    ? columns.filter((column) => !column.isFeature || column === state.coloring.column)
    : columns;

/** In reading order. Most genes are 0 in any one row, so the highest go first. */
export function columnsOf(row) {
  const own = state.coloring.column;
  const all = inReadingOrder(own);
  if (!content.features?.areGenes) return all;
  const level = (column) =>
    column.isFeature && column !== own ? column.at(row) || 0 : Number.MAX_VALUE;
  return all
    .map((column) => [level(column), column])
    .sort(([a], [b]) => b - a)
    .map(([, column]) => column);
}

export function listOf(row, columns, longest = Infinity) {
  const list = element("dl", {});
  for (const column of columns) {
    const name = nameOf({ name: cut(column.name, longest / 4), isPredicted: column.isPredicted });
    list.append(
      element("dt", {}, name),
      element("dd", { dir: "auto" }, cut(column.text(row), longest)),
    );
  }
  return list;
}

/**
 * The first column opens its row, and sentences get a line of their own. An `extra` column has a
 * `name`, and a `cell` for each place in the table.
 */
export function tableOf(rows, [first, ...columns], extra) {
  const [prose, plain] = [true, false].map((isProse) =>
    columns.filter((column) => Boolean(column.isProse) === isProse),
  );
  const heads = [first, hasPictures && { name: "image" }, extra, ...plain].filter(Boolean);
  const linesOf = (row, place) => {
    const dot = swatch(colorOf(row), state.coloring.column?.isPredicted);
    const cells = [
      button("link", `row ${row}`, null, dot, first.text(row)),
      pictureOfRow(row),
      extra?.cell(place),
      ...plain.map((column) => element("bdi", {}, cut(column.text(row), LONGEST_CELL.plain))),
    ];
    const sentences = prose.map((column) =>
      element("p", { dir: "auto", title: column.name }, cut(column.text(row), LONGEST_CELL.prose)),
    );
    const events = {
      onclick() {
        update({ row });
        reveal([row]);
      },
      onpointerenter: () => showPassing({ hovered: row }),
      onpointerleave: () => showPassing({ hovered: null }),
    };
    return element(
      "tbody",
      events,
      element("tr", {}, ...cells.filter(Boolean).map((cell) => element("td", {}, cell))),
      prose.length > 0 && element("tr", {}, element("td", { colSpan: heads.length }, ...sentences)),
    );
  };
  const head = element("tr", {}, ...heads.map((column) => element("th", {}, nameOf(column))));
  const table = element("table", {}, element("thead", {}, head), ...Array.from(rows, linesOf));
  return element("div", { className: "scroller" }, table);
}
