// A row's nearest in the data, and how near the map puts them.

import { content } from "unpacking";

/** Nearest first. On an old map they are its rows. */
export function neighborsOf(row) {
  const each = (content.neighbors?.length ?? 0) / content.rows;
  return each
    ? [...content.neighbors.subarray(row * each, (row + 1) * each)].filter(
        (near) => near !== row || content.views[0].backdrop,
      )
    : [];
}

/** For each of the `others`, 1 if no row is nearer to `row` on the map, 2 if one is, and so on. */
export function ranksOnMap(row, others) {
  const distances = new Float64Array(content.rows);
  for (const axis of content.views[0].points) {
    for (let other = 0; other < content.rows; other++)
      distances[other] += (axis[other] - axis[row]) ** 2;
  }
  distances[row] = Infinity;
  return others.map((other) =>
    distances.reduce((rank, distance) => rank + (distance < distances[other]), 1),
  );
}
