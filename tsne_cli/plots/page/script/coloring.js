// From a column to each row's class and colour.

import { shuffled } from "rows";
import { content } from "unpacking";

// Over an old map, light grey is taken.
export const GREY = content.views[0].backdrop ? "#59616e" : "#b4b8bf";
const MOST_SORTED_BY_NAME = 2000;
const SAMPLED_FOR_SCALE = 100_000;

const collator = new Intl.Collator("en", { numeric: true });
const naturally = (a, b) => a.name - b.name || collator.compare(a.name, b.name);

/** The `classes` by their `codes`, those that a key has `listed`, and any `scale` of shades. */
export function coloringOf(column) {
  if (!column) return plain();
  return { column, ...(column.isMeasure ? shaded(column.values.numbers) : classed(column)) };
}

function counting(classes, codes) {
  const all = classes.map((own, code) => ({ ...own, code, count: 0 }));
  for (let row = 0; row < codes.length; row++) all[codes[row]].count++;
  return all;
}

function plain() {
  const codes = new Uint8Array(content.rows);
  return { codes, classes: counting([{ color: content.palette[0] }], codes), listed: [] };
}

function classed({ values: { texts, codes }, colors }) {
  const classes = counting(
    texts.map((text) => ({ name: text || "no label", isMissing: !text, color: GREY })),
    codes,
  );
  const bySize = classes.filter((own) => !own.isMissing).sort((a, b) => b.count - a.count);
  const given = new Map(
    colors ??
      bySize
        .slice(0, content.palette.length)
        .sort(naturally)
        .map((own, place) => [own.name, content.palette[place]]),
  );
  for (const own of bySize) own.color = given.get(own.name) ?? GREY;
  const named = bySize.length > MOST_SORTED_BY_NAME ? bySize : [...bySize].sort(naturally);
  return { codes, classes, bySize, listed: [...classes.filter((own) => own.isMissing), ...named] };
}

/** As in a picture, it leaves out the extremes, and shares keep their 0 to 1. */
function scaleOf(numbers) {
  let [least, most] = [Infinity, -Infinity];
  for (const number of numbers) {
    if (number < least && Number.isFinite(number)) least = number;
    if (number > most && Number.isFinite(number)) most = number;
  }
  if (least > most) return null;
  const sample = Float64Array.from(shuffled.subarray(0, SAMPLED_FOR_SCALE), (row) => numbers[row])
    .filter(Number.isFinite)
    .sort();
  let [low, high] = [0.01, 0.99].map((share) => sample[Math.round(share * (sample.length - 1))]);
  if (!(high > low)) [low, high] = [least, most];
  if (least >= 0 && most > 0.5 && most <= 1) [low, high] = [0, 1];
  return { low, high, least, most };
}

function shaded(numbers) {
  const scale = scaleOf(numbers);
  const count = content.shades.length;
  const perUnit = count / (scale?.high - scale?.low || Infinity);
  const codes = new Uint8Array(content.rows).map((_, row) =>
    Number.isFinite(numbers[row])
      ? Math.min(Math.max((numbers[row] - scale.low) * perUnit, 0), count - 1)
      : count,
  );
  const missing = { name: "missing", isMissing: true, color: GREY };
  const classes = counting([...content.shades.map((color) => ({ color })), missing], codes);
  return { codes, classes, scale, listed: classes.filter((own) => own.isMissing && own.count) };
}
