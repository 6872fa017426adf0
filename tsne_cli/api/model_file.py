"""A model as an NPZ file with no pickle. docs/new-rows.md describes every array."""

import io
import json
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any, get_args

import numpy as np

from tsne_cli.api.model import Model
from tsne_cli.arrays import Array, factorize, offsets_of
from tsne_cli.data.columns.scale import Scale
from tsne_cli.data.columns.schema import Schema
from tsne_cli.data.normalize.counts import CountScaling
from tsne_cli.data.normalize.normalizer import Normalizer
from tsne_cli.data.normalize.one_hot import OneHot
from tsne_cli.data.normalize.scaling import Scaling
from tsne_cli.data.read.npy import read_arrays
from tsne_cli.data.read.source import MODEL_MARK
from tsne_cli.data.table import text_array
from tsne_cli.engine.place import ReferenceMap
from tsne_cli.engine.preprocess.projection import Projection
from tsne_cli.errors import TsneError
from tsne_cli.matrices import AnyMatrix
from tsne_cli.mentions import option
from tsne_cli.settings import ANGULAR_METRICS, Metric, Normalization, Reading
from tsne_cli.version import __version__

FORMAT_VERSION = 2


def model_bytes(model: Model) -> bytes:
    schema, normalizer, reference = model.schema, model.normalizer, model.reference
    scaling, counts, projection = normalizer.scaling, normalizer.counts, reference.projection
    one_hot = normalizer.one_hot
    arrays: dict[str, Any] = {
        MODEL_MARK: FORMAT_VERSION,
        "written_by": __version__,
        "features": schema.features,
        "medians": schema.medians,
        "unnamed_width": schema.width,
        "na_values": model.reading.na_values,
        "compensate": model.reading.compensate,
        "gains": model.reading.apply_gains,
        "key": model.reading.key,
        "normalize": normalizer.method,
        "cofactor": normalizer.cofactor,
        "offset": scaling and scaling.offset,
        "scale": scaling and scaling.scale,
        "scaled_reach": scaling and scaling.largest,
        "library_size": counts and counts.library_size,
        "genes": counts and counts.genes,
        "gene_shares": counts and counts.shares,
        "value_scale": schema.scale,
        "categories": one_hot and one_hot.places,
        "level_counts": one_hot and one_hot.widths,
        "levels": one_hot and _as_json([level for own in schema.levels.values() for level in own]),
        "level_shares": one_hot and np.concatenate(one_hot.shares),
        "category_variance": one_hot and one_hot.variance,
        "metric": projection.metric,
        "centre": projection.centre,
        "unit": projection.unit,
        "columns": projection.columns,
        "axes": projection.axes,
        "embedding": reference.embedding,
        "dof": reference.dof,
        "ordinary_reach": reference.novelty_scale,
        "label": schema.label,
        "clusters": model.clusters,
    }
    if isinstance(rows := reference.rows, np.ndarray):
        arrays["rows"] = rows
    else:
        arrays |= {"row_values": rows.data, "row_columns": rows.indices, "row_starts": rows.indptr}
    if model.labels is not None:
        classes, codes = factorize(model.labels)
        arrays |= {"classes": _as_json(classes), "class_codes": codes}
    content = io.BytesIO()
    np.savez(content, **{name: value for name, value in arrays.items() if value is not None})
    return content.getvalue()


def _as_json(texts: list[str]) -> bytes:
    """In NumPy's own strings, every text would be as wide as the longest."""
    return json.dumps(texts).encode()


def read_model(path: str) -> Model:
    arrays = read_arrays(path, "model")
    if MODEL_MARK not in arrays:
        raise TsneError(
            f"{path} is no model", f"Make one with tsne embed {option('save_model', 'FILE.npz')}."
        )
    try:
        parts = _Parts(arrays)
        if (version := parts.single(MODEL_MARK, "iu")) > FORMAT_VERSION:
            raise TsneError(
                f"{path} is a model of format {version}, and tsne {__version__} reads up to "
                f"{FORMAT_VERSION}",
                "Upgrade tsne, or save the model again with this version.",
            )
        return _model_of(parts)
    except TsneError:
        raise
    except (KeyError, ValueError) as error:
        raise TsneError(
            f"{path} is a damaged model: {error.args[0]} is missing or does not fit",
            f"Copy it again, or make it anew with tsne embed {option('save_model')}.",
        ) from error


class _Parts:
    """Checks each array as it is taken, since the kernels that get them check nothing."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        self._arrays = arrays

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def array(self, name: str, kinds: str, *shape: int | None) -> Array:
        """`None` stands for any length but 0."""
        array = self._arrays[name]
        fits = array.ndim == len(shape) and all(
            length == wanted or (wanted is None and length)
            for length, wanted in zip(array.shape, shape, strict=True)
        )
        if not fits or array.dtype.kind not in kinds or (kinds == "f" and np.isnan(array).any()):
            raise ValueError(name)
        return array

    def single(self, name: str, kinds: str) -> Any:
        return self.array(name, kinds).item()

    def text(self, name: str) -> str | None:
        return self.single(name, "U") if name in self else None

    def texts(self, name: str) -> list[str]:
        with suppress(ValueError, RecursionError):
            texts = json.loads(self.single(name, "S"))
            if isinstance(texts, list) and all(isinstance(text, str) for text in texts):
                return texts
        raise ValueError(name)

    def positive(self, name: str) -> float:
        if not 0 < (number := float(self.single(name, "fi"))) < np.inf:
            raise ValueError(name)
        return number

    def choice(self, name: str, names: Any) -> Any:
        if (chosen := self.single(name, "U")) not in get_args(names) or chosen == "precomputed":
            raise ValueError(name)
        return chosen

    def indices(self, name: str, count: int) -> Array:
        indices = self.array(name, "iu", None)
        if indices.min() < 0 or indices.max() >= count:
            raise ValueError(name)
        return indices

    def points(self, name: str, *shape: int | None) -> Array:
        points = self.array(name, "f", *shape)
        if not abs(points).max() < 1e18:
            raise ValueError(name)
        return np.ascontiguousarray(points, np.float32)


def _model_of(parts: _Parts) -> Model:
    features = parts.array("features", "U", None).tolist()
    width = len(features)
    label = parts.text("label")
    medians = parts.array("medians", "f", width)
    one_hot, levels = _categories_of(parts, width) if "categories" in parts else (None, {})
    scale = parts.choice("value_scale", Scale) if "value_scale" in parts else None
    schema = Schema(features, medians, label, parts.single("unnamed_width", "iu"), levels, scale)
    normalizer = replace(_normalizer_of(parts, width - len(levels)), one_hot=one_hot)

    metric = parts.choice("metric", Metric)
    width = len(normalizer.owners(width))
    centre = parts.array("centre", "f", width + (metric in ANGULAR_METRICS))
    columns = parts.indices("columns", len(centre)) if "columns" in parts else None
    width = len(centre if columns is None else columns)
    axes = parts.array("axes", "f", width, None) if "axes" in parts else None
    rows = _rows_of(parts, width if axes is None else axes.shape[1])
    embedding = parts.points("embedding", rows.shape[0], None)
    if embedding.shape[1] > 3 or len(embedding) < 4:
        raise ValueError("embedding")
    projection = Projection(metric, centre, parts.positive("unit"), columns, axes)
    return Model(
        schema,
        normalizer,
        ReferenceMap(
            projection,
            rows,
            embedding,
            parts.positive("dof"),
            parts.positive("ordinary_reach"),
        ),
        None if label is None else _labels_of(parts, len(embedding)),
        Reading(
            na_values=parts.text("na_values"),
            key=parts.text("key"),
            compensate=parts.single("compensate", "b"),
            apply_gains="gains" in parts and parts.single("gains", "b"),
        ),
        parts.array("clusters", "i", len(embedding)) if "clusters" in parts else None,
    )


def _rows_of(parts: _Parts, width: int) -> AnyMatrix:
    if "row_values" not in parts:
        return parts.points("rows", None, width)
    from scipy.sparse import csr_array

    values, columns = parts.points("row_values", None), parts.indices("row_columns", width)
    starts = parts.indices("row_starts", len(values) + 1)
    if (
        "axes" in parts
        or len(columns) != len(values)
        or starts[0]
        or (starts[1:] < starts[:-1]).any()
    ):
        raise ValueError("row_starts")
    return csr_array((values, columns, starts), shape=(len(starts) - 1, width))


def _labels_of(parts: _Parts, rows: int) -> Array:
    if "labels" in parts:  # Format 1
        return parts.array("labels", "U", rows).astype(object)
    classes = text_array(parts.texts("classes"))
    parts.array("class_codes", "iu", rows)
    return np.asarray(classes[parts.indices("class_codes", len(classes))])


def _categories_of(parts: _Parts, width: int) -> tuple[OneHot, dict[int, list[str]]]:
    places, names = parts.indices("categories", width).tolist(), parts.texts("levels")
    edges = offsets_of(parts.array("level_counts", "iu", len(places)))
    shares = parts.array("level_shares", "f", len(names))
    if places != sorted(set(places)) or edges[-1] != len(names) or (np.diff(edges) < 1).any():
        raise ValueError("level_counts")
    own = [slice(*ends) for ends in pairwise(edges)]
    one_hot = OneHot(places, [shares[each] for each in own], parts.positive("category_variance"))
    return one_hot, {place: names[each] for place, each in zip(places, own, strict=True)}


def _normalizer_of(parts: _Parts, width: int) -> Normalizer:
    method = parts.choice("normalize", Normalization)
    scaling = counts = None
    if method in ("standard", "minmax"):
        offset, scale = parts.array("offset", "f", width), parts.array("scale", "f", width)
        scaling = Scaling(offset, scale, parts.single("scaled_reach", "f"))
    if "genes" in parts:
        shares = parts.array("gene_shares", "f", width) if "gene_shares" in parts else None
        counts = CountScaling(parts.positive("library_size"), parts.indices("genes", width), shares)
    cofactor = parts.positive("cofactor") if method == "arcsinh" else None
    return Normalizer(method, cofactor, scaling, counts)
