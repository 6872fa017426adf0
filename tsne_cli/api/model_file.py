"""A model as an NPZ file with no pickle. docs/new-rows.md describes every array."""

import io
from typing import Any, get_args

import numpy as np

from tsne_cli.api.model import Model
from tsne_cli.arrays import Array, factorize
from tsne_cli.data.columns.schema import Schema
from tsne_cli.data.normalize.counts import CountScaling
from tsne_cli.data.normalize.normalizer import Normalizer
from tsne_cli.data.normalize.scaling import Scaling
from tsne_cli.data.read.npy import read_arrays
from tsne_cli.data.read.source import MODEL_MARK
from tsne_cli.engine.place import ReferenceMap
from tsne_cli.engine.preprocess.projection import Projection
from tsne_cli.errors import TsneError
from tsne_cli.memory import require_memory
from tsne_cli.mentions import option
from tsne_cli.settings import ANGULAR_METRICS, Metric, Normalization, Reading
from tsne_cli.version import __version__

FORMAT_VERSION = 1


def model_bytes(model: Model) -> bytes:
    schema, normalizer, reference = model.schema, model.normalizer, model.reference
    scaling, counts, projection = normalizer.scaling, normalizer.counts, reference.projection
    arrays: dict[str, Any] = {
        MODEL_MARK: FORMAT_VERSION,
        "written_by": __version__,
        "features": schema.features,
        "medians": schema.medians,
        "unnamed_width": schema.width,
        "na_values": model.reading.na_values,
        "compensate": model.reading.compensate,
        "key": model.reading.key,
        "normalize": normalizer.method,
        "cofactor": normalizer.cofactor,
        "offset": scaling and scaling.offset,
        "scale": scaling and scaling.scale,
        "scaled_reach": scaling and scaling.largest,
        "library_size": counts and counts.library_size,
        "genes": counts and counts.genes,
        "metric": projection.metric,
        "centre": projection.centre,
        "unit": projection.unit,
        "columns": projection.columns,
        "axes": projection.axes,
        "rows": reference.rows,
        "embedding": reference.embedding,
        "dof": reference.dof,
        "ordinary_reach": reference.novelty_scale,
        "label": schema.label,
        "labels": None if model.labels is None else _fixed_width(model.labels),
    }
    content = io.BytesIO()
    np.savez(content, **{name: value for name, value in arrays.items() if value is not None})
    return content.getvalue()


def _fixed_width(labels: Array) -> Array:
    names, codes = factorize(labels)
    needed = 8 * len(codes) * max(map(len, names))
    require_memory(
        needed, "Saving labels this long", f"Choose a shorter one with {option('label')}."
    )
    return np.asarray(np.array(names, str)[codes])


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
    schema = Schema(features, medians, label, parts.single("unnamed_width", "iu"))
    normalizer = _normalizer_of(parts, width)

    metric = parts.choice("metric", Metric)
    width = len(normalizer.counts.genes) if normalizer.counts else width
    centre = parts.array("centre", "f", width + (metric in ANGULAR_METRICS))
    columns = parts.indices("columns", len(centre)) if "columns" in parts else None
    width = len(centre if columns is None else columns)
    axes = parts.array("axes", "f", width, None) if "axes" in parts else None
    rows = parts.points("rows", None, width if axes is None else axes.shape[1])
    embedding = parts.points("embedding", len(rows), None)
    if embedding.shape[1] > 3 or len(rows) < 4:
        raise ValueError("embedding")
    projection = Projection(metric, centre, parts.positive("unit"), columns, axes)
    return Model(
        schema,
        normalizer,
        ReferenceMap(
            projection, rows, embedding, parts.positive("dof"), parts.positive("ordinary_reach")
        ),
        None if label is None else parts.array("labels", "U", len(rows)).astype(object),
        Reading(
            na_values=parts.text("na_values"),
            key=parts.text("key"),
            compensate=parts.single("compensate", "b"),
        ),
    )


def _normalizer_of(parts: _Parts, width: int) -> Normalizer:
    method = parts.choice("normalize", Normalization)
    scaling = counts = None
    if method in ("standard", "minmax"):
        offset, scale = parts.array("offset", "f", width), parts.array("scale", "f", width)
        scaling = Scaling(offset, scale, parts.single("scaled_reach", "f"))
    if "genes" in parts:
        counts = CountScaling(parts.positive("library_size"), parts.indices("genes", width))
    cofactor = parts.positive("cofactor") if method == "arcsinh" else None
    return Normalizer(method, cofactor, scaling, counts)
