// The chosen rows: their mix of labels, what sets them apart, and their table.

import { tableOf, withoutPixels } from "cells";
import { coloringOf } from "coloring";
import { colorings, features, inReadingOrder, variables } from "columns";
import { ofColumn, ofFeatures, SAMPLED, sidesOf, wordsOf } from "contrast";
import { button, byId, element, faint, line, nameOf, refill, swatch } from "dom";
import { download } from "download";
import { hasPictures, pictureOf } from "pictures";
import { NO_ROWS } from "rows";
import { choose, colorBy, showAll, state, watch } from "state";
import { counted, grouped, percent, rounded } from "text";
import { content } from "unpacking";

const [MOST_MIXES, MOST_MIXED] = [2, 5];
const [MOST_MARKERS, MOST_WORDS] = [8, 8];
const [ROWS_AT_A_TIME, MOST_COLUMNS] = [50, 30];

const telling = variables.filter((column) => !(column.isAxis || column.isId || column.isFeature));
const prose = variables.filter((column) => column.isProse);
const comparable = telling.filter((column) => !column.isProse);
const labels = comparable.filter(
  (column) =>
    !column.isMeasure &&
    (colorings.includes(column) || [content.label, "cluster"].includes(column.name)),
);

function mixOf(column) {
  const { classes, codes } = column === state.coloring.column ? state.coloring : coloringOf(column);
  const counts = new Uint32Array(classes.length);
  for (const row of state.chosen) counts[codes[row]]++;
  const present = classes
    .filter(({ code }) => counts[code])
    .sort((a, b) => counts[b.code] - counts[a.code]);
  const figure = (count) => `${grouped(count)} · ${percent(count / state.chosen.length)}`;
  const [first, others] = [present.slice(0, MOST_MIXED), present.slice(MOST_MIXED)];
  const rest = others.reduce((sum, { code }) => sum + counts[code], 0);
  const parts = first.map(({ code, color }) =>
    element("span", { style: `flex: ${counts[code]}; background: ${color}` }),
  );
  return element(
    "div",
    { className: "mix" },
    element("h3", {}, nameOf(column)),
    element(
      "div",
      { className: "bar" },
      ...parts,
      element("span", { style: `flex: ${rest}; background: var(--line)` }),
    ),
    ...first.map((own) =>
      line(swatch(own.color, column.isPredicted), own.name, figure(counts[own.code])),
    ),
    rest > 0 && line(swatch("var(--line)"), counted(others.length, "other"), figure(rest)),
  );
}

const against = (pair) => pair.join(" vs ");

function markerLine({ column, auc, means, level, shares }) {
  const isHigh = auc > 0.5;
  const name = means ? `${isHigh ? "high" : "low"} ${column.name}` : `${column.name} = ${level}`;
  const figures = means ? [rounded(...means), rounded(means[1], means[0])] : shares.map(percent);
  const bar = element("span", {
    className: isHigh ? "strength" : "strength low",
    style: `width: ${200 * Math.abs(auc - 0.5)}%`,
  });
  const made = button(
    "plain marker",
    `marker ${column.name}`,
    () => colorBy(column),
    line(null, name, against(figures)),
    bar,
  );
  return Object.assign(made, {
    title: `AUC ${auc.toFixed(2)}. Click to colour by it.`,
  });
}

function meanPictures(pixels) {
  const captioned = (caption, side) =>
    element("div", {}, pictureOf(pixels.map(({ means }) => means[side])), faint(caption));
  return element("div", { className: "pictures" }, ...["their mean", "the rest's"].map(captioned));
}

/** The parts of the page, and the columns that they name. */
function apart(mixed) {
  const sides = sidesOf(state.chosen);
  const columns = comparable.filter((column) => !mixed.includes(column));
  if (!sides[1].length) return { parts: [], named: [] };
  const ofEach = ofFeatures(sides);
  const own = new Set(variables);
  const markers = [
    ...columns.map((column) => ofColumn(column, sides)),
    ...(hasPictures ? [] : ofEach),
  ]
    .filter(({ column, strength }) => strength > 0 && own.has(column))
    .sort((a, b) => b.strength - a.strength)
    .slice(0, MOST_MARKERS);
  const words = wordsOf(prose, sides).slice(0, MOST_WORDS);
  const isSampled = Math.max(state.chosen.length, content.rows - state.chosen.length) > SAMPLED;
  const hasFigures = markers.length + words.length > 0;
  const parts = [
    element("h3", {}, "What sets them apart"),
    hasPictures && meanPictures(ofEach),
    words.length > 0 &&
      element(
        "div",
        { className: "words" },
        ...words.map(({ word, shares }) => line(null, `“${word}”`, against(shares.map(percent)))),
      ),
    markers.length > 0 && element("div", {}, ...markers.map(markerLine)),
    hasFigures &&
      faint(
        `Their mean or share, against the rest's${isSampled ? `, from up to ${grouped(SAMPLED)} rows of each` : ""}.`,
      ),
    !hasFigures &&
      !hasPictures &&
      faint(
        features.length
          ? "No column does, clearly."
          : "No column of this page does. A page from tsne explain holds the features too.",
      ),
  ];
  return { parts, named: markers.map(({ column }) => column) };
}

function rowsPart(named) {
  const all = withoutPixels(
    inReadingOrder(...(state.search?.columns ?? []), state.coloring.column, ...prose, ...named),
  );
  const part = element("section", { id: "table" });
  const show = (count) => {
    const rest = state.chosen.length - count;
    refill(
      part,
      element("h3", {}, "Their rows"),
      tableOf(state.chosen.subarray(0, count), all.slice(0, MOST_COLUMNS)),
      all.length > MOST_COLUMNS &&
        faint(`Click a row for its ${counted(all.length - MOST_COLUMNS, "other column")}.`),
      rest > 0 &&
        button(
          "link",
          "more",
          () => show(count + 4 * ROWS_AT_A_TIME),
          `Show more of the other ${grouped(rest)}`,
        ),
    );
  };
  show(ROWS_AT_A_TIME);
  return part;
}

function description() {
  const own = state.coloring.column;
  const mixed = [
    ...new Set([...(own && !own.isMeasure && !own.isId && !own.isProse ? [own] : []), ...labels]),
  ].slice(0, MOST_MIXES);
  const { parts, named } = apart(mixed);
  return [...mixed.map(mixOf), ...parts, rowsPart(named)];
}

watch(["chosen"], () => {
  const { chosen, picked } = state;
  const hidden = picked.length - chosen.length;
  const notice =
    hidden > 0 &&
    faint(
      `${counted(hidden, chosen.length ? "more row" : "row")} ${hidden === 1 ? "is" : "are"} hidden, and left out. `,
      button("link", "unhide", showAll, "Show all"),
    );
  if (!picked.length && byId("answers").contains(document.activeElement)) byId("map").focus();
  byId("chosen").hidden = !picked.length;
  byId("count").textContent = `${grouped(chosen.length)} chosen`;
  byId("download").disabled = !chosen.length;
  refill(byId("choice"), notice, ...(chosen.length ? description() : []));
});

watch(["chosen", "row"], () => {
  byId("help").hidden = state.picked.length > 0 || state.row !== null;
});

// Where the panels share one column, the answer may be out of sight.
watch(["picked"], () => {
  if (state.picked.length && !state.search && !state.isAdding) byId("chosen").scrollIntoView();
});

byId("download").onclick = () => download(state.chosen);
byId("clear").onclick = () => choose(NO_ROWS);
