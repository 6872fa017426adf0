"""Points as pixels. Where classes overlap their colours mix, so no drawing order can hide one."""

from collections.abc import Sequence

import numpy as np

from tsne_cli.arrays import Array
from tsne_cli.plots.palette import GREY, Group, rgb


def pixels_of(points: Array, limits: Array, shape: tuple[int, int]) -> Array:
    """Each point's place in a flattened image, whose first row is the top."""
    (left, bottom), (right, top), (height, width) = *limits, shape
    across = np.clip((points[:, 0] - left) * (width / (right - left)), 0, width - 1)
    down = np.clip((top - points[:, 1]) * (height / (top - bottom)), 0, height - 1)
    return np.asarray(down.astype(np.intp) * width + across.astype(np.intp))


def rasterize(
    pixels: Array, groups: Sequence[Group], shape: tuple[int, int], diameter: float, opacity: float
) -> Array:
    """An opaque RGBA image on white, with grey under the other colours."""
    image = np.full((3, *shape), 255, np.float32)
    for is_grey in (True, False):
        layer = [g for g in groups if (g.color == GREY) == is_grey and len(g.rows)]
        if not layer:
            continue
        own = pixels[np.concatenate([group.rows for group in layer])]
        counts = [len(group.rows) for group in layer]
        channels = np.array([rgb(group.color) for group in layer], float).T
        cover = blurred(own, None, shape, diameter)
        # A dot's rim is cut off sharply, or the blur would look like fog.
        alpha = 1 - np.exp(-np.float32(2.2 * opacity) * cover * np.minimum(2 * cover, 1))
        share = alpha / np.maximum(cover, np.float32(1e-9))
        image *= 1 - alpha
        for plane, channel in zip(image, channels, strict=True):
            plane += share * blurred(own, channel.repeat(counts), shape, diameter)
    return np.stack([*(image + 0.5).astype(np.uint8), np.full(shape, 255, np.uint8)], axis=-1)


def blurred(pixels: Array, weights: Array | None, shape: tuple[int, int], diameter: float) -> Array:
    """The weights' sums, spread by a Gaussian, the one round shape that two passes can draw."""
    plane = np.bincount(pixels, weights, shape[0] * shape[1]).astype(np.float32).reshape(shape)
    for _ in range(2):
        spread = plane.copy(order="K")
        for offset in range(1, min(int(0.8 * diameter) + 1, len(plane))):
            faded = plane * np.float32(np.exp(-((2.1 * offset / diameter) ** 2)))
            spread[offset:] += faded[:-offset]
            spread[:-offset] += faded[offset:]
        plane = spread.T
    return plane
