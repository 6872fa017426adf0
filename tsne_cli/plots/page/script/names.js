// Names on the map, none over another: classes on their clusters, and ids beside their points.

import { table } from "columns";
import { byId, element } from "dom";
import { MOST_RINGED } from "layers";
import { rowsWhere, shuffled } from "rows";
import { isClassShown, isShown, state } from "state";
import { cut, shortened } from "text";
import { content } from "unpacking";

const MOST_NAMED = 80;
const [LONGEST_NAME, LONGEST_LINE] = [44, 22];
const SAMPLED = { own: 150, all: 1500 };
// A cluster's reach, on a map that is 2 wide.
const REACH = 0.2;
// A class is named only where this share of it lies together, or where it leads this clearly.
const [LEAST_GATHERED, LEAST_LEAD] = [0.25, 0.5];
// A name stands beside its cluster if it would hide more than this share of it, or a few rows.
const [MOST_HIDDEN, FEWEST_COVERED] = [0.45, 30];
// Smaller classes go unnamed once the names cover this share of the map.
const MOST_COVERED = 0.13;
const [POINT_RADIUS, TOOLS_HEIGHT] = [10, 42];

const idColumn = table.find((column) => column.isId && column.name !== "row");
let classNames = [];
let names = [];

/** The `row` at the heart of a class's main cluster, and its `radius`. A scattered class has none. */
function homeOf(own, members, camera) {
  const [xs, ys, zs] = camera.points;
  const everyone = shuffled.subarray(0, SAMPLED.all);
  const squared = (a, b) => (xs[a] - xs[b]) ** 2 + (ys[a] - ys[b]) ** 2 + (zs[a] - zs[b]) ** 2;
  const around = (row, others, total) => {
    let weight = 0;
    for (const other of others) weight += Math.max(1 - squared(row, other) / REACH ** 2, 0);
    return (weight * total) / others.length;
  };
  const homes = members.map((row) => {
    const near = around(row, members, own.count);
    return { row, near, lead: near / Math.max(around(row, everyone, content.rows), near) };
  });
  const { row, near, lead } = homes.reduce((a, b) => (b.near * b.lead > a.near * a.lead ? b : a));
  if (near < LEAST_GATHERED * own.count && lead < LEAST_LEAD) return null;
  const isNear = (other) => squared(row, other) < REACH ** 2;
  const spreads = Float64Array.from(members.filter(isNear), (other) => squared(row, other)).sort();
  // If it must stand beside its cluster, then on the side where fewer points lie.
  const yOf = camera.projectors()[1];
  const below = everyone.filter(isNear).reduce((sum, other) => sum + yOf(other) - yOf(row), 0);
  return {
    row,
    radius: Math.sqrt(spreads[Math.floor(0.9 * spreads.length)]),
    side: below < 0 ? 1 : -1,
  };
}

export function findClassNames(camera) {
  const { bySize = [], codes, column } = state.coloring;
  const named = bySize.filter((own) => isClassShown(own.code)).slice(0, MOST_NAMED);
  const members = new Map(named.map((own) => [own.code, []]));
  for (let place = 0; named.length && place < shuffled.length; place++) {
    const sample = members.get(codes[shuffled[place]]);
    if (sample?.length < SAMPLED.own && isShown(shuffled[place])) sample.push(shuffled[place]);
  }
  const texts = shortened(
    named.map((own) => own.name),
    LONGEST_NAME,
  );
  classNames = named.flatMap((own, place) => {
    const sample = members.get(own.code);
    const home = sample.length > 0 && homeOf(own, sample, camera);
    if (!home) return [];
    const text = texts[place].replace(/\s+/g, " ") + (column.isPredicted ? "?" : "");
    const properties = {
      className: column.isPredicted ? "predicted" : "",
      style: `border-color: ${own.color}`,
    };
    const label = element(
      "bdi",
      properties,
      text.length > LONGEST_LINE ? text.replace(", ", ",\n") : text,
    );
    return { ...home, mayCover: own.count >= FEWEST_COVERED, label };
  });
}

const ringed = () => (state.chosen.length <= MOST_RINGED ? [...state.chosen] : []);

function idName(row, text) {
  return {
    row,
    radius: 0,
    side: -1,
    label: element("bdi", { className: "id" }, cut(text.replace(/\s+/g, " "), LONGEST_NAME)),
  };
}

/** A few chosen rows go first, then the classes, the largest first. */
export function writeNames() {
  const found = idColumn ? ringed() : [];
  const others = content.names
    ? rowsWhere((row) => content.names[row] && isShown(row) && !found.includes(row))
    : [];
  const all = [
    ...found.map((row) => idName(row, idColumn.text(row))),
    ...classNames,
    ...Array.from(others, (row) => idName(row, content.names[row])),
  ];
  names = state.isNaming ? all : [];
  byId("names").replaceChildren(...names.map(({ label }) => label));
  for (const name of names)
    [name.width, name.height] = [name.label.offsetWidth, name.label.offsetHeight];
}

const overlap = (a, b) =>
  Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < (a.height + b.height) / 2;

/** A name that has no room waits until the view comes closer. */
export function placeNames(camera) {
  const [xOf, yOf] = camera.projectors();
  const scale = Math.min(...camera.scales);
  const screen = {
    x: camera.width / 2,
    y: camera.height / 2,
    width: camera.width,
    height: camera.height,
  };
  const marked = state.row === null ? ringed() : [state.row, ...ringed()];
  const taken = marked.map((row) => ({
    x: xOf(row),
    y: yOf(row),
    width: 2 * POINT_RADIUS,
    height: 2 * POINT_RADIUS,
  }));
  taken.push({ ...screen, y: 0, height: 2 * TOOLS_HEIGHT });
  let room = MOST_COVERED * camera.width * camera.height;
  for (const { row, radius, side, mayCover, label, width, height } of names) {
    const x = Math.min(Math.max(xOf(row), width / 2), camera.width - width / 2);
    const isRoomy = mayCover && width * height < MOST_HIDDEN * Math.PI * (radius * scale) ** 2;
    const beside =
      side * (height / 2 + (isRoomy ? height : Math.max(radius * scale, POINT_RADIUS)) + 1);
    const box = [...(isRoomy ? [0] : []), beside, beside + side * (height + 6), -beside]
      .map((shift) => ({ x, y: yOf(row) + shift, width, height }))
      .find((own) => !taken.some((other) => overlap(own, other)));
    const isPlaced =
      box && room > 0 && overlap({ x: xOf(row), y: yOf(row), width: 0, height: 0 }, screen);
    label.style.visibility = isPlaced ? "visible" : "hidden";
    if (!isPlaced) continue;
    label.style.translate = `${Math.round(x - width / 2)}px ${Math.round(box.y - height / 2)}px`;
    // A line says which cluster a name stands beside.
    const drop = yOf(row) - box.y;
    const length = Math.max(Math.abs(drop) - height / 2, 0);
    label.style.setProperty("--leader", `${length}px`);
    label.style.setProperty(
      "--from",
      `${xOf(row) - x + width / 2}px ${drop > 0 ? height - 1 : -length - 1}px`,
    );
    taken.push(box);
    room -= width * height;
  }
}
