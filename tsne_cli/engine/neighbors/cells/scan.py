"""Comparing queries with the rows of the cells that they visit, one cell after another.

A visit is a cell's number followed by the query's, in `QUERY_BITS` bits. Sorted, the visits to one
cell come together, so the cell is read from memory once.
"""

from typing import Any

import numpy as np

from tsne_cli.arrays import Floats, IndexMatrix, Indices, Matrix, Offsets
from tsne_cli.engine.native import Kernel, helper
from tsne_cli.engine.native.lanes import (
    add_products,
    load,
    prefetch,
    store,
    summed_lanes,
    whole_to_float,
)
from tsne_cli.engine.neighbors.cells.codes import (
    EXCESS,
    LANES,
    QUERY_LEVELS,
    SCALE,
    SQUARED_LENGTH,
    TILE,
    quantize,
)
from tsne_cli.engine.neighbors.cells.kmeans import LARGEST_CELL
from tsne_cli.engine.neighbors.cells.shortlists import make_room, offer
from tsne_cli.engine.neighbors.distances import PANEL, fill_panel, offsets_to_panel
from tsne_cli.engine.neighbors.top_k import FAR

QUERY_BITS = 11
MOST_QUERIES = 1 << QUERY_BITS
# Queries that share each load of a tile. Their sums fill eight vectors.
TOGETHER = 4
# About what is multiplied in the time that a fetch from memory takes.
WORDS_AHEAD = 512
# Stands for 0, so that a bound just above it is no subnormal number.
TINY = np.float32(1e-30)
ZEROS = np.zeros(TILE, np.uint32)
# Parts equal distances by chance, or all rows would take the first of them and make hubs of those.
JITTER = (1 + np.random.default_rng(0).random(4096 + PANEL) / 2**12).astype(np.float32)


@Kernel.for_cells
def scan_codes(
    queries: Matrix,
    visits: Indices,
    edges: Offsets,
    numbers: Indices,
    estimates: Matrix,
    places: IndexMatrix,
    counts: Offsets,
    bounds: Floats,
    centres: Matrix,
    first_tiles: Offsets,
    words: IndexMatrix,
    terms: Matrix,
    offsets: Floats,
    codes: IndexMatrix,
    products: IndexMatrix,
    query_terms: Matrix,
) -> None:
    """Squared distances, estimated from the codes. `numbers` counts from 0."""
    lists, first = (estimates, places, counts, bounds), 0
    while first < len(visits):
        cell, group = np.int64(visits[first] >> QUERY_BITS), _visitors(visits, first, TOGETHER)
        for line in range(group):
            query = np.int64(visits[first + line] % MOST_QUERIES)
            query_terms[line, SQUARED_LENGTH], query_terms[line, SCALE] = quantize(
                queries, query, centres, cell, QUERY_LEVELS, offsets, codes, line
            )
        for slot in range(0, edges[cell + 1] - edges[cell], summed_lanes()):
            tile = slot // TILE
            coming = queries, visits[min(first + group + tile, len(visits) - 1)] % MOST_QUERIES
            _multiply(codes, words, first_tiles[cell] + tile, products, slot, coming)
        for line in range(group):
            query = np.int64(visits[first + line] % MOST_QUERIES)
            make_room(lists, query)
            start, bound = query * estimates.shape[1], bounds[query]
            end, first_place = start + counts[query], edges[cell]
            length, scale = query_terms[line, SQUARED_LENGTH], query_terms[line, SCALE]
            own_terms = first_tiles[cell] * terms.shape[1]
            for slot in range(0, edges[cell + 1] - first_place, LANES):
                at = own_terms + slot // TILE * 3 * TILE + slot % TILE
                product = whole_to_float(load(products, line * LARGEST_CELL + slot, LANES))
                product = (product - load(terms, at + TILE * EXCESS, LANES)) * scale
                lengths = length + load(terms, at + TILE * SQUARED_LENGTH, LANES)
                squared = lengths - product * load(terms, at + TILE * SCALE, LANES)
                squared = max(squared, 0 * squared + TINY)
                end = offer(lists, end, bound, squared, load(numbers, first_place + slot, LANES))
            counts[query] = end - start
        first += group


@helper
def _visitors(visits: Indices, first: Any, most: Any) -> Any:
    """How many visits from this one on are to the same cell."""
    count, most = 1, min(most, len(visits) - first)
    while count < most and visits[first + count] >> QUERY_BITS == visits[first] >> QUERY_BITS:
        count += 1
    return count


@helper
def _multiply(
    codes: IndexMatrix, words: IndexMatrix, tile: Any, products: IndexMatrix, slot: Any, coming: Any
) -> None:
    """Wide queries outgrow the cache, so a `coming` one is fetched meanwhile."""
    one = two = three = four = load(ZEROS, 0, summed_lanes())
    queries, query = coming
    for word in range(words.shape[1] // TILE):
        at = tile * words.shape[1] + TILE * word
        prefetch(queries, np.int64(query) * queries.shape[1] + 4 * word)
        prefetch(words, at + WORDS_AHEAD)
        prefetch(words, at + WORDS_AHEAD + LANES)
        rows = load(words, at + slot % TILE, summed_lanes())
        one, two = add_products(one, rows, codes[0, word]), add_products(two, rows, codes[1, word])
        three = add_products(three, rows, codes[2, word])
        four = add_products(four, rows, codes[3, word])
    store(products, slot, one)
    store(products, LARGEST_CELL + slot, two)
    store(products, 2 * LARGEST_CELL + slot, three)
    store(products, 3 * LARGEST_CELL + slot, four)


@Kernel.on_demand
def scan_rows(
    queries: Matrix,
    visits: Indices,
    edges: Offsets,
    numbers: Indices,
    estimates: Matrix,
    places: IndexMatrix,
    counts: Offsets,
    bounds: Floats,
    matrix: Matrix,
    order: Indices,
    own_places: Indices,
    squares: int,
    panel: Matrix,
    sums: Floats,
) -> None:
    """The sums of the offsets' squares or sizes, from the rows themselves."""
    lists, first = (estimates, places, counts, bounds), 0
    while first < len(visits):
        cell, group = np.int64(visits[first] >> QUERY_BITS), _visitors(visits, first, MOST_QUERIES)
        for place in range(edges[cell], edges[cell + 1], PANEL):
            count = min(PANEL, edges[cell + 1] - place)
            fill_panel(matrix, order, place, count, panel)
            for visit in range(first, first + group):
                query = np.int64(visits[visit] % MOST_QUERIES)
                draw = (np.int64(own_places[query]) * 0x9E3779B1 ^ place) * 0x85EBCA6B >> 20 & 4095
                exact = offsets_to_panel(queries, query, panel, squares)
                store(sums, 0, (exact + TINY) * load(JITTER, draw, PANEL))
                for lane in range(count, PANEL):
                    sums[lane] = FAR
                make_room(lists, query)
                start, bound = query * estimates.shape[1], bounds[query]
                end = start + counts[query]
                for lane in range(0, count, LANES):
                    some = load(sums, lane, LANES), load(numbers, place + lane, LANES)
                    end = offer(lists, end, bound, some[0], some[1])
                counts[query] = end - start
        first += group
