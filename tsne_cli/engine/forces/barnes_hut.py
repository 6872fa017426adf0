"""Repulsion where a grid would be too large: Barnes and Hut's tree.

A far node pushes as one mass at its centre. The points of a group share one list of such sources,
so the walk through the tree is paid once for all of them, and the sums vectorise.
"""

from typing import Any

import numpy as np

from tsne_cli.arrays import IndexMatrix, Indices, Matrix, slices
from tsne_cli.engine.forces.pairs import push
from tsne_cli.engine.native import Kernel, helper
from tsne_cli.engine.native.lanes import load, store
from tsne_cli.threads import Pool

# Smaller leaves cost more in the walk than they save in the sums. Larger groups open more nodes.
LEAF_ROWS, GROUP_ROWS = 8, 128
# Within a tenth of a unit the kernel is flat, so no node that small is ever opened.
LEAST_SQUARED_DISTANCE = np.float32(0.01)
GROUPS_PER_TASK = 32
LISTED_SOURCES = 2048
# Each split halves a float32 range along one of three axes.
DEEPEST = 3 * 280
# A node's columns in `spans`, and in `shapes`.
START, STOP, NEXT = range(3)
CENTRE, DIAGONAL, LOW, HIGH = 0, 3, 4, 7


class BarnesHut:
    """Points in a plane have two columns. Points in space have four, and the last is unused."""

    def __init__(self, rows: int, dof: float, pool: Pool) -> None:
        self._dof, self._pool = dof, pool
        self._points, self._order = np.zeros((rows, 4), np.float32), np.empty(rows, np.uint32)
        self._groups = np.empty(rows, np.uint32)
        spans, shapes = np.empty((2 * rows, 3), np.uint32), np.empty((2 * rows, 10), np.float32)
        tree = self._points, self._order, spans, shapes
        self._grow = grow.bind(*tree, self._groups, np.empty((DEEPEST, 2), np.uint32))
        self._repel = repel_groups.bind(*tree)

    def __call__(self, points: Matrix, angle: float, forces: Matrix) -> float:
        """Fill `forces` and return Z. A far node's diagonal is under `angle` × its distance."""
        for axis, coordinates in enumerate(points.T):
            self._points[:, axis] = coordinates
        self._order[:], forces[:] = np.arange(len(points)), 0
        groups = self._groups[: self._grow()]

        def task(block: slice) -> float:
            sources = np.empty((4, LISTED_SOURCES), np.float32)
            return self._repel(angle, self._dof, groups[block], sources, forces)

        return sum(self._pool.map(task, slices(len(groups), GROUPS_PER_TASK))) - len(points)


@Kernel
def grow(
    points: Matrix,
    order: Indices,
    spans: IndexMatrix,
    shapes: Matrix,
    groups: Indices,
    waiting: IndexMatrix,
) -> int:
    """Sort the points into nodes, each followed by those within it. Returns the count of groups."""
    waiting[0, START], waiting[0, STOP] = 0, len(points)
    depth, nodes, found, grouped = 1, 0, 0, 0
    while depth:
        depth -= 1
        start, stop = np.int64(waiting[depth, START]), np.int64(waiting[depth, STOP])
        spans[nodes, START], spans[nodes, STOP], spans[nodes, NEXT] = start, stop, nodes + 1
        _measure(points, start, stop, shapes[nodes])
        middle = (
            _split(points, order, start, stop, shapes[nodes]) if stop - start > LEAF_ROWS else 0
        )
        is_leaf = not start < middle < stop
        if start >= grouped and (is_leaf or stop - start <= GROUP_ROWS):
            groups[found], found, grouped = nodes, found + 1, int(stop)
        if not is_leaf:
            spans[nodes, NEXT] = 0
            waiting[depth, START], waiting[depth, STOP] = middle, stop
            waiting[depth + 1, START], waiting[depth + 1, STOP] = start, middle
            depth += 2
        nodes += 1
    # After a parent's subtree comes whatever follows its second child.
    for back in range(nodes):
        node = nodes - 1 - back
        if not spans[node, NEXT]:
            spans[node, NEXT] = spans[spans[node + 1, NEXT], NEXT]
    return found


@helper
def _measure(points: Matrix, start: Any, stop: Any, shape: Any) -> None:
    low = high = first = load(points, 4 * start, 4)
    offsets = 0 * first
    for row in range(start, stop):
        point = load(points, 4 * row, 4)
        low, high, offsets = min(low, point), max(high, point), offsets + (point - first)
    centre, shape[DIAGONAL] = first + offsets / (stop - start), 0
    for axis in range(3):
        shape[CENTRE + axis], shape[LOW + axis], shape[HIGH + axis] = (
            centre[axis],
            low[axis],
            high[axis],
        )
        shape[DIAGONAL] += (high[axis] - low[axis]) * (high[axis] - low[axis])


@helper
def _split(points: Matrix, order: Indices, start: Any, stop: Any, shape: Any) -> Any:
    """Part the points halfway along the longest side. Every one is swapped, so nothing branches."""
    axis = 0
    for other in range(1, 3):
        if shape[HIGH + other] - shape[LOW + other] > shape[HIGH + axis] - shape[LOW + axis]:
            axis = other
    halfway, middle = (shape[LOW + axis] + shape[HIGH + axis]) / np.float32(2), np.uint64(start)
    for row in range(np.uint64(start), np.uint64(stop)):
        is_low = points[row, axis] < halfway
        here, there = np.uint64(4) * row, np.uint64(4) * middle
        point = load(points, here, 4)
        store(points, here, load(points, there, 4))
        store(points, there, point)
        order[row], order[middle] = order[middle], order[row]
        middle += np.uint64(is_low)
    return np.int64(middle)


@Kernel
def repel_groups(
    points: Matrix,
    order: Indices,
    spans: IndexMatrix,
    shapes: Matrix,
    angle: float,
    dof: float,
    groups: Indices,
    sources: Matrix,
    forces: Matrix,
) -> float:
    """Add to the forces on the groups' points. Returns the kernel's sum."""
    total = 0.0
    for group in groups:
        node = np.uint32(0)
        while node < spans[0, NEXT]:
            node, count = _list_sources(points, spans, shapes, shapes[group], angle, node, sources)
            for row in range(spans[group, START], spans[group, STOP]):
                place = points[row, 0], points[row, 1], points[row, 2]
                closeness, force_x, force_y, force_z = push(place, sources, count, dof)
                forces[order[row], 0] += force_x
                forces[order[row], 1] += force_y
                if forces.shape[1] > 2:
                    forces[order[row], 2] += force_z
                total += float(closeness)
    return total


@helper
def _list_sources(
    points: Matrix, spans: Any, shapes: Any, group: Any, angle: Any, node: Any, sources: Matrix
) -> Any:
    """Walk on from a node until the list is full. Returns the next node, and the list's length."""
    count = 0
    while node < spans[0, NEXT] and count < sources.shape[1] - 64:
        distance, mass = LEAST_SQUARED_DISTANCE, spans[node, STOP] - spans[node, START]
        for axis in range(3):
            centre = shapes[node, CENTRE + axis]
            gap = max(group[LOW + axis] - centre, centre - group[HIGH + axis], np.float32(0))
            distance += gap * gap
        is_leaf = spans[node, NEXT] == node + 1
        if shapes[node, DIAGONAL] < angle * angle * distance or (is_leaf and mass > LEAF_ROWS):
            for axis in range(3):
                sources[axis, count] = shapes[node, CENTRE + axis]
            sources[3, count] = mass
            node, count = spans[node, NEXT], count + 1
            continue
        if is_leaf:
            for row in range(spans[node, START], spans[node, STOP]):
                for axis in range(3):
                    sources[axis, count] = points[row, axis]
                sources[3, count] = 1
                count += 1
        node = np.uint32(node + 1)
    # Massless sources fill the last vector, which spares the sums their slow remainder.
    while count % 32:
        for axis in range(4):
            sources[axis, count] = 0
        count += 1
    return node, count
