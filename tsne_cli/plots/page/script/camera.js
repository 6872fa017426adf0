// Where a view's points stand on the screen. A plane is space seen from above, with no perspective.

import { shuffled } from "rows";

const MARGIN = { x: 24, y: 48 };
const ZOOMS = { least: 0.25, most: 20_000 };
const CROWDING_CELLS = 48;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function boundsOf(...axes) {
  let [low, high] = [Infinity, -Infinity];
  for (const axis of axes) {
    for (let place = 0; place < axis.length; place++) {
      if (axis[place] < low) low = axis[place];
      if (axis[place] > high) high = axis[place];
    }
  }
  return { middle: (low + high) / 2, reach: (high - low) / 2 };
}

/** How many points share a unit of area, around the usual point. */
function crowdingOf([xs, ys]) {
  const sample = shuffled.subarray(0, 50_000);
  const step = (value) => Math.floor(((value + 1) / 2) * CROWDING_CELLS);
  const cells = sample.map((row) => step(xs[row]) * (CROWDING_CELLS + 1) + step(ys[row]));
  const counts = new Uint32Array((CROWDING_CELLS + 1) ** 2);
  for (const cell of cells) counts[cell]++;
  const usual = cells.map((cell) => counts[cell]).sort()[cells.length >> 1];
  return ((usual * xs.length) / sample.length) * (CROWDING_CELLS / 2) ** 2;
}

export class Camera {
  /** Its `points` and `backdrop` lie within 1 of the origin, on three axes. */
  constructor(view) {
    this.view = view;
    this.isSolid = view.points.length === 3;
    const bounds = view.points.map((axis, place) => boundsOf(axis, view.backdrop?.[place] ?? []));
    const longest = Math.max(...bounds.map(({ reach }) => reach));
    this.units = bounds.map(({ middle, reach }) => ({
      middle,
      unit: (view.toScale ? longest : reach) || 1,
    }));
    this.reaches = bounds.map(({ reach }, place) => reach / this.units[place].unit || 0.01);
    const scaled = (axes) =>
      [0, 1, 2].map((place) => {
        const [own, { middle, unit } = {}] = [new Float32Array(axes[0].length), this.units[place]];
        if (unit)
          for (let row = 0; row < own.length; row++) own[row] = (axes[place][row] - middle) / unit;
        return own;
      });
    this.points = scaled(view.points);
    this.backdrop = view.backdrop && scaled(view.backdrop);
    this.crowding = crowdingOf(this.points);
    // However a solid is turned, it stays within its furthest point's distance.
    this.radius = 1e-3;
    for (const [xs, ys, zs] of this.isSolid ? [this.points, this.backdrop ?? this.points] : []) {
      for (let row = 0; row < xs.length; row++)
        this.radius = Math.max(this.radius, Math.sqrt(xs[row] ** 2 + ys[row] ** 2 + zs[row] ** 2));
    }
    this.reset();
  }

  reset() {
    this.centre = [0, 0, 0];
    this.zoom = 1;
    [this.yaw, this.pitch] = this.isSolid ? [0.6, 0.6] : [0, Math.PI / 2];
  }

  /** The directions of the screen's right, its top, and the viewer. */
  get directions() {
    const [cosYaw, sinYaw] = [Math.cos(this.yaw), Math.sin(this.yaw)];
    const [cosPitch, sinPitch] = [Math.cos(this.pitch), Math.sin(this.pitch)];
    return [
      [cosYaw, sinYaw, 0],
      [-sinYaw * sinPitch, cosYaw * sinPitch, cosPitch],
      [sinYaw * cosPitch, -cosYaw * cosPitch, sinPitch],
    ];
  }

  /** Pixels to the unit, across and up. */
  get scales() {
    const reaches = this.isSolid ? [this.radius, this.radius] : this.reaches;
    const across = (this.zoom * Math.max(this.width / 2 - MARGIN.x, 10)) / reaches[0];
    const up = (this.zoom * Math.max(this.height / 2 - MARGIN.y, 10)) / reaches[1];
    return this.view.toScale ? [Math.min(across, up), Math.min(across, up)] : [across, up];
  }

  /** For a point's x, its y and its nearness: three weights and an offset. */
  get projection() {
    const [across, up] = this.scales;
    const factors = [across, -up, 1 / this.radius];
    const offsets = [this.width / 2, this.height / 2, 0];
    return this.directions.map((direction, side) => {
      const weights = direction.map((part) => part * factors[side]);
      const shift =
        side < 2 ? weights.reduce((sum, weight, axis) => sum + weight * this.centre[axis], 0) : 0;
      return [...weights, offsets[side] - shift];
    });
  }

  /** Functions from a row to its x, its y and its nearness, as the camera stands now. */
  projectors([xs, ys, zs] = this.points) {
    return this.projection.map(
      ([a, b, c, offset]) =>
        (row) =>
          a * xs[row] + b * ys[row] + c * zs[row] + offset,
    );
  }

  pan(right, down) {
    const [[across, up], [rightward, upward]] = [this.scales, this.directions];
    this.centre = this.centre.map(
      (part, axis) => part - (rightward[axis] * right) / across + (upward[axis] * down) / up,
    );
  }

  turn(right, down) {
    this.yaw -= right / 150;
    this.pitch = clamp(this.pitch + down / 150, -Math.PI / 2, Math.PI / 2);
  }

  /** What is at x, y stays there. */
  zoomBy(factor, x = this.width / 2, y = this.height / 2) {
    this.pan(this.width / 2 - x, this.height / 2 - y);
    this.zoom = clamp(this.zoom * factor, ZOOMS.least, ZOOMS.most);
    this.pan(x - this.width / 2, y - this.height / 2);
  }

  /** Moves only if some are out of sight, and never closer. */
  reveal(rows) {
    if (!rows.length) return;
    const [x, y] = this.projectors()
      .slice(0, 2)
      .map((project) => boundsOf(Float64Array.from(rows).map(project)));
    const [right, down] = [this.width / 2 - x.middle, this.height / 2 - y.middle];
    const room = [this.width / 2 - MARGIN.x + 1, this.height / 2 - MARGIN.y + 1];
    if (Math.abs(right) + x.reach <= room[0] && Math.abs(down) + y.reach <= room[1]) return;
    this.pan(right, down);
    this.zoomBy(Math.min(1, (room[0] - 1) / x.reach, (room[1] - 1) / y.reach));
  }

  /** The values of an axis of a plane at the screen's two edges. */
  rangeOf(axis) {
    const { middle, unit } = this.units[axis];
    const reach = [this.width, this.height][axis] / 2 / this.scales[axis];
    return [-reach, reach].map((end) => middle + unit * (this.centre[axis] + end));
  }
}
