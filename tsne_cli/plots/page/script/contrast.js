// What sets some rows apart from the rest: numbers, classes and words.

import { features, variables } from "columns";
import { maskOf, rowsWhere, shuffled } from "rows";
import { content } from "unpacking";

/** Of each side. It gives a share to within about 2%, and keeps the answer quick at any size. */
export const SAMPLED = 2000;
// An AUC within this of a half is no mark.
const LEAST_LEAD = 0.1;
// Nor is one that the best of so many columns could reach by chance, in standard errors.
const LEAST_CERTAINTY = Math.sqrt(2 * Math.log(3 * variables.length));
const WORD = /\p{L}[\p{L}\p{M}\p{N}]+/gu;

/** Samples of these rows and of the others. */
export function sidesOf(rows) {
  const isChosen = maskOf(rows);
  return [1, 0].map((side) =>
    rowsWhere((row) => isChosen[row] === side, shuffled).subarray(0, SAMPLED),
  );
}

/** The chance that a value of the first side is the greater. Each has `zeros` that are not listed. */
function aucOf(own, other) {
  const [ours, theirs] = [own.ranked.sort(), other.ranked.sort()];
  let [wins, below, notAbove] = [0, 0, 0];
  for (const value of ours) {
    while (below < theirs.length && theirs[below] < value) below++;
    while (notAbove < theirs.length && theirs[notAbove] <= value) notAbove++;
    wins += (below + notAbove) / 2 + (other.zeros * (Math.sign(value) + 1)) / 2;
  }
  let zeroWins = other.zeros / 2;
  for (const value of theirs) zeroWins += (1 - Math.sign(value)) / 2;
  return (wins + own.zeros * zeroWins) / (own.count * other.count);
}

function marker(column, lead, counts, more) {
  const error = Math.sqrt((counts[0] + counts[1] + 1) / (12 * counts[0] * counts[1]));
  const tells = Math.abs(lead) >= Math.max(LEAST_LEAD, LEAST_CERTAINTY * error);
  return { column, auc: 0.5 + lead, strength: tells ? Math.abs(lead) : 0, ...more };
}

function compared(column, sides) {
  for (const side of sides) side.count = side.ranked.length + side.zeros;
  const means = sides.map(({ sum, count }) => sum / count);
  return marker(
    column,
    aucOf(...sides) - 0.5,
    sides.map(({ count }) => count),
    { means },
  );
}

function ofMeasure(column, sides) {
  const { numbers } = column.values;
  return compared(
    column,
    sides.map((rows) => {
      const ranked = Float64Array.from(rows, (row) => numbers[row]).filter(Number.isFinite);
      return { ranked, zeros: 0, sum: ranked.reduce((a, b) => a + b, 0) };
    }),
  );
}

/** A marker for each feature, in their order. Raw counts are ranked at one depth. */
export function ofFeatures(sides) {
  if (!features.length) return [];
  const { absent, factors, areGenes } = content.features;
  const isAbsent = maskOf(absent);
  const known = sides.map((rows) => rows.filter((row) => !isAbsent[row]));
  const sideOf = new Int8Array(content.rows).fill(-1);
  for (const side of [0, 1]) for (const row of known[side]) sideOf[row] = side;
  const buffers = known.map((rows) => new Float64Array(rows.length));
  return features.map((feature) => {
    const tallies = known.map((rows) => ({ zeros: rows.length, sum: 0, listed: 0 }));
    const { rows, numbers } = feature;
    for (let place = 0; place < rows.length; place++) {
      const side = sideOf[rows[place]];
      if (side < 0) continue;
      tallies[side].zeros--;
      if (!Number.isFinite(numbers[place])) continue;
      tallies[side].sum += numbers[place];
      buffers[side][tallies[side].listed++] = numbers[place] * (factors?.[rows[place]] ?? 1);
    }
    const found = compared(
      feature,
      tallies.map((tally, side) => ({ ...tally, ranked: buffers[side].subarray(0, tally.listed) })),
    );
    return areGenes ? asGene(found, tallies) : found;
  });
}

/** As in `tsne explain`. By AUC alone, genes that every cell has, only more so, would lead. */
function asGene(found, tallies) {
  const [inside, outside] = tallies.map(({ listed, zeros }) => listed / (listed + zeros));
  const isMark = found.strength > 0 && found.auc > 0.5;
  return { ...found, strength: isMark ? found.strength + Math.max(inside - outside, 0) : 0 };
}

/** For each thing that some row of the first side has, the share of each side's rows that do. */
function sharesOf(sides, thingsOf) {
  const counts = new Map();
  sides.forEach((rows, side) => {
    for (const row of rows) {
      for (const thing of thingsOf(row)) {
        if (!side && !counts.has(thing)) counts.set(thing, [0, 0]);
        if (counts.has(thing)) counts.get(thing)[side]++;
      }
    }
  });
  return Array.from(counts, ([thing, own]) => ({
    thing,
    count: own[0],
    shares: own.map((count, side) => count / sides[side].length),
  }));
}

/** The class that leads most. */
function ofClasses(column, sides) {
  const { texts, codes } = column.values;
  const counts = sides.map((rows) => rows.length);
  const markers = sharesOf(sides, (row) => [codes[row]]).map(({ thing, shares }) =>
    marker(column, Math.max(shares[0] - shares[1], 0) / 2, counts, {
      level: texts[thing] || "missing",
      shares,
    }),
  );
  return markers.reduce((a, b) => (b.strength > a.strength ? b : a));
}

export const ofColumn = (column, sides) =>
  (column.isMeasure ? ofMeasure : ofClasses)(column, sides);

/** Best first. A word tells if it is common in these rows and rare elsewhere, beyond chance. */
export function wordsOf(columns, sides) {
  const words = (row) =>
    new Set(columns.flatMap((column) => column.text(row).toLowerCase().match(WORD) ?? []));
  const all = sharesOf(sides, words).map(({ thing, count, shares }) => {
    const expected = sides[0].length * (shares[1] + 1 / sides[1].length);
    // How unlikely so many uses are at the rate of the rest, as a Poisson tail's logarithm.
    const weight =
      count > Math.max(2 * expected, 1) ? count * Math.log(count / expected) - count + expected : 0;
    return { word: thing, shares, weight };
  });
  return all
    .filter(({ weight }) => weight > Math.log(10 * all.length))
    .sort((a, b) => b.weight - a.weight);
}
