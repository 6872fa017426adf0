// Rows in print: one as a list of its cells, or many as a table.

import { features } from "columns";
import { button, element, nameOf, swatch } from "dom";
import { reveal, showPassing } from "map";
import { hasPictures, pictureOfRow } from "pictures";
import { colorOf, state, update } from "state";
import { cut } from "text";

const LONGEST_CELL = { plain: 60, prose: 160 };

/** A picture says more than its pixels do. */
export const withoutPixels = (columns) => {
  const pixels = new Set(hasPictures ? features : []);
  return columns.filter((column) => !pixels.has(column));
};

export function listOf(row, columns, longest = Infinity) {
  const pairs = columns.flatMap((column) => [
    element("dt", {}, nameOf({ ...column, name: cut(column.name, longest / 4) })),
    element("dd", { dir: "auto" }, cut(column.text(row), longest)),
  ]);
  return element("dl", {}, ...pairs);
}

/** The first column opens its row. An `extra` column has a `name`, and a `cell` for each row. */
export function tableOf(rows, [first, ...columns], extra) {
  const lineOf = (row, place) => {
    const cells = columns.map((column) => {
      const text = cut(column.text(row), column.isProse ? LONGEST_CELL.prose : LONGEST_CELL.plain);
      return element("td", { className: column.isProse ? "prose" : "" }, element("bdi", {}, text));
    });
    const events = {
      onclick() {
        update({ row });
        reveal([row]);
      },
      onpointerenter: () => showPassing({ hovered: row }),
      onpointerleave: () => showPassing({ hovered: null }),
    };
    const dot = swatch(colorOf(row), state.coloring.column?.isPredicted);
    const lead = [
      button("link", `row ${row}`, null, dot, first.text(row)),
      pictureOfRow(row),
      extra?.cell(place),
    ];
    return element(
      "tr",
      events,
      ...lead.filter(Boolean).map((part) => element("td", {}, part)),
      ...cells,
    );
  };
  const heads = [first, hasPictures && { name: "image" }, extra, ...columns].filter(Boolean);
  const head = element("tr", {}, ...heads.map((column) => element("th", {}, nameOf(column))));
  const table = element(
    "table",
    {},
    element("thead", {}, head),
    element("tbody", {}, ...Array.from(rows, lineOf)),
  );
  return element("div", { className: "scroller" }, table);
}
