// Names on the map, none over another: classes on their clusters, and ids beside their points.

import { byId, element } from "dom";
import { rowsWhere, shuffled } from "rows";
import { isClassShown, isShown, state } from "state";
import { cut, shortened } from "text";
import { content } from "unpacking";

const MOST_NAMED = 80;
const LONGEST_NAME = 36;
const SAMPLED = { own: 150, all: 1500 };
// A cluster's reach, on a map that is 2 wide.
const REACH = 0.14;
// A class is named only where this share of it lies together, or where it leads this clearly.
const [LEAST_GATHERED, LEAST_LEAD] = [0.25, 0.5];
// A name would hide much of a class with fewer rows than this, so it stands above.
const FEWEST_COVERED = 100;

let names = [];

/** The row at the heart of a class's main cluster. A scattered class has none. */
function homeOf(own, members, [xs, ys, zs]) {
  const everyone = shuffled.subarray(0, SAMPLED.all);
  const around = (row, others, total) => {
    let weight = 0;
    for (const other of others) {
      weight += Math.max(
        1 -
          ((xs[row] - xs[other]) ** 2 + (ys[row] - ys[other]) ** 2 + (zs[row] - zs[other]) ** 2) /
            (2 * REACH ** 2),
        0,
      );
    }
    return (weight * total) / others.length;
  };
  const homes = members.map((row) => {
    const near = around(row, members, own.count);
    return { row, near, lead: near / Math.max(around(row, everyone, content.rows), near) };
  });
  const { row, near, lead } = homes.reduce((a, b) => (b.near * b.lead > a.near * a.lead ? b : a));
  return near >= LEAST_GATHERED * own.count || lead >= LEAST_LEAD ? row : null;
}

function classNames(camera) {
  const { bySize = [], codes, column } = state.coloring;
  const named = bySize.filter((own) => isClassShown(own.code)).slice(0, MOST_NAMED);
  const members = new Map(named.map((own) => [own.code, []]));
  for (const row of named.length ? shuffled : []) {
    const sample = members.get(codes[row]);
    if (sample?.length < SAMPLED.own && isShown(row)) sample.push(row);
  }
  const texts = shortened(
    named.map((own) => own.name),
    LONGEST_NAME,
  );
  return named.flatMap((own, place) => {
    const sample = members.get(own.code);
    const row = sample.length ? homeOf(own, sample, camera.points) : null;
    const properties = {
      className: column.isPredicted ? "predicted" : "",
      style: `border-color: ${own.color}`,
    };
    const text = column.isPredicted ? `${texts[place]}?` : texts[place];
    return row === null
      ? []
      : { row, lift: own.count < FEWEST_COVERED ? 18 : 0, label: element("bdi", properties, text) };
  });
}

function idNames() {
  const rows = content.names ? rowsWhere((row) => content.names[row] && isShown(row)) : [];
  return Array.from(rows, (row) => ({
    row,
    lift: 13,
    label: element("bdi", { className: "id" }, cut(content.names[row], LONGEST_NAME)),
  }));
}

export function findNames(camera) {
  names = state.isNaming ? [...classNames(camera), ...idNames()] : [];
  byId("names").replaceChildren(...names.map(({ label }) => label));
  for (const name of names) name.size = [name.label.offsetWidth, name.label.offsetHeight];
}

/** Larger classes go first. A name that has no room waits until the view comes closer. */
export function placeNames(camera, uncovered) {
  const [xOf, yOf] = camera.projectors();
  const taken = uncovered.map((row) => ({
    left: xOf(row) - 9,
    top: yOf(row) - 9,
    width: 18,
    height: 18,
  }));
  for (const {
    row,
    lift,
    label,
    size: [width, height],
  } of names) {
    const x = xOf(row);
    const left = Math.min(Math.max(x - width / 2, 0), camera.width - width);
    const isClear = (top) =>
      taken.every(
        (box) =>
          left >= box.left + box.width ||
          left + width <= box.left ||
          top >= box.top + box.height ||
          top + height <= box.top,
      );
    const top = [-lift, -height - 2, height + 2]
      .map((shift) => yOf(row) + shift - height / 2)
      .find(isClear);
    const isPlaced = top !== undefined && x >= 0 && x <= camera.width;
    label.style.visibility = isPlaced ? "visible" : "hidden";
    if (!isPlaced) continue;
    label.style.translate = `${Math.round(left)}px ${Math.round(top)}px`;
    taken.push({ left, top, width, height });
  }
}
