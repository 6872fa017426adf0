// The page's columns: those of its table, its features, and the colourings that came with it.
//
// Each has `cells` as they were typed, and `values` to colour and compare by. Both are either
// `{ numbers }` or `{ texts, codes }`.

import { allRows, maskOf } from "rows";
import { spelled } from "text";
import { content } from "unpacking";

const axes = new Set(content.views.filter((view) => view.toScale).flatMap((view) => view.axes));
const withCodes = (cells) =>
  cells.texts ? { texts: cells.texts, codes: cells.codes ?? allRows } : cells;

class Column {
  constructor({ name, cells, values, heading, saved, colors }) {
    Object.assign(this, { name, heading, saved, colors });
    this.cells = withCodes(cells ?? values);
    this.values = withCodes(values ?? cells);
    this.isMeasure = Boolean(this.values.numbers);
    this.isId = name === "row" || content.ids.includes(name);
    this.isAxis = axes.has(name) || /^tsne_\d$/.test(name);
    this.isProse = content.texts.includes(name);
    this.isPredicted = content.predicted.includes(name);
  }

  text(row) {
    const { numbers, texts, codes } = this.cells;
    return numbers ? spelled(numbers[row]) : texts[codes[row]];
  }

  /** Safe in a spreadsheet. */
  inert(row) {
    return this.saved ? this.saved[this.cells.codes[row]] : this.text(row);
  }
}

const matrix = content.features;
const isAbsent = matrix && maskOf(matrix.absent);

/** A column of a sparse matrix: the `numbers` of some `rows`, and 0 for the others. */
class Feature {
  isFeature = true;
  isMeasure = true;

  constructor(name, rows, numbers) {
    Object.assign(this, { name, rows, numbers });
  }

  get cells() {
    const numbers = new Float64Array(content.rows);
    for (let place = 0; place < this.rows.length; place++)
      numbers[this.rows[place]] = this.numbers[place];
    for (const row of matrix.absent) numbers[row] = NaN;
    return { numbers };
  }

  get values() {
    return this.cells;
  }

  at(row) {
    if (isAbsent[row]) return NaN;
    let [low, high] = [0, this.rows.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.rows[middle] < row) low = middle + 1;
      else high = middle;
    }
    return this.rows[low] === row ? this.numbers[low] : 0;
  }

  text(row) {
    return spelled(this.at(row));
  }
}

function readFeatures({ names, starts, steps, values }) {
  const rows = new Uint32Array(steps.length);
  for (let place = 0, row = 0; place < rows.length; place++) {
    row = (row + steps[place]) % content.rows;
    rows[place] = row;
  }
  return names.map((name, place) => {
    const range = [starts[place], starts[place + 1]];
    return new Feature(name, rows.subarray(...range), values.subarray(...range));
  });
}

/** The first of each name. */
function distinct(all) {
  const names = new Set();
  return all.filter(({ name }) => !names.has(name) && names.add(name));
}

export const table = content.columns.map((column) => new Column(column));
export const colorings = content.colorings.map((coloring) => new Column(coloring));
export const features = matrix ? readFeatures(matrix) : [];
export const rowNumbers = table.find((column) => column.name === "row");

/** All that can colour the map. */
export const variables = distinct([...colorings, ...table, ...features]);

const byName = new Map([...variables, ...table].map((column) => [column.name, column]));

/** What a row is shown with: its ids, its labels, the `leading` columns, and then the rest. */
export function inReadingOrder(...leading) {
  const first = [
    rowNumbers,
    ...table.filter((column) => column.isId),
    ...colorings,
    byName.get(content.label),
    ...leading,
  ];
  const rest = table.filter((column) => !column.isAxis);
  const all = [...first.filter(Boolean), ...rest, ...features, ...table];
  return distinct(all.map((column) => byName.get(column.name)));
}
