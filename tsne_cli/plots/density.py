"""How densely each file or condition fills a map. Clouds of dots look alike where these differ."""

from typing import NamedTuple

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.plots.raster import blurred, pixels_of
from tsne_cli.plots.scene import limits_of

SIDE = 160
# The blur's width in pixels for 1,000 rows. It narrows with their sixth root, as in Scott's rule.
BLUR, NARROWEST = 11, 3


class Density(NamedTuple):
    image: Array
    """From 0 to 1, and NaN off the map."""
    limits: Array


def densities_of(points: Array, groups: list[Array]) -> list[Density]:
    """Each as a share of its own rows, so that its size does not count, and all on one scale."""
    limits, shape = limits_of(points), (SIDE, SIDE)
    pixels = pixels_of(points, limits, shape)
    blur = max(BLUR * (1000 / float(np.median(list(map(len, groups))))) ** (1 / 6), NARROWEST)
    images = [blurred(pixels[rows], None, shape, blur) / len(rows) for rows in groups]
    # One tiny file would otherwise set the scale for all.
    peaks = [
        image.max() * min(len(rows) / 100, 1) for image, rows in zip(images, groups, strict=True)
    ]
    is_empty = blurred(pixels, None, shape, 0.6 * blur) < 0.5
    return [Density(np.where(is_empty, np.nan, image / max(peaks)), limits) for image in images]
