"""Objects in, objects out. The commands and the estimator are layers over this package."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tsne_cli.api.fitted import Fitted
from tsne_cli.api.groups import CLUSTER
from tsne_cli.api.model_file import read_model
from tsne_cli.api.options import as_data, progress_for, settings_of, warn_of
from tsne_cli.api.pipeline import check_settings, prepare
from tsne_cli.api.result import Result
from tsne_cli.data.dataset import Metadata
from tsne_cli.data.load import load_dataset
from tsne_cli.data.table import Column
from tsne_cli.settings import KEYWORDS, Settings
from tsne_cli.threads import open_pool


def embed(data: Any, **options: Any) -> Result:
    """Make a t-SNE map of a path, an array, a sparse matrix, a DataFrame or an AnnData object.

    Columns are chosen and normalised as by `tsne embed`, whose options are the keywords here,
    with `_` for `-`: `embed(frame, perplexity=50, label="species")`. `labels` and `init` take
    objects as well as paths. `quiet=False` shows progress.

    Bad data or options raise `TsneError`. A map that may mislead comes with a `TsneWarning`.
    """
    source, settings = as_data("data", data), settings_of(options, KEYWORDS, data)
    check_settings(settings)
    with progress_for(settings) as progress, open_pool(settings.running.threads) as pool:
        with progress.stage("read"):
            dataset = load_dataset(source, settings)
        result = Fitted(prepare(dataset, settings, pool, progress), progress)
    warn_of(result.setup.warnings)
    return result


def load(path: str | os.PathLike[str]) -> Result:
    """The map that `Result.save` or the command saved as a model."""
    model = read_model(os.fspath(path))
    rows, label = len(model.reference.embedding), model.schema.label
    carried = [Column(label, text=model.labels)] if label else []
    metadata = Metadata(os.fspath(path), np.ones(rows, bool), rows, title=Path(path).name)
    metadata = replace(metadata, label=label, labels=model.labels, carried=carried)
    findings = {} if model.clusters is None else {CLUSTER: model.clusters}
    return Result(
        model.setup(Settings(), metadata, 1, {}), model.reference.embedding, findings, model
    )
