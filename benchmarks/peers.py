"""Run one peer as a user's script would: `python peers.py PEER INPUT OUTPUT FEATURE`.

Every peer gets all cores and its defaults, but for settings that make it faster. An `.npy` input
gives an `.npy` output. A `.csv` input goes through pandas and PCA to a CSV and a picture.
"""

import sys
from pathlib import Path

import numpy as np
from features import FEATURES, Feature


def opentsne(matrix: np.ndarray, feature: Feature, start: np.ndarray | None) -> np.ndarray:
    from openTSNE import TSNE, affinity

    shared = {"metric": feature.metric, "n_jobs": -1, "random_state": 0}
    fallback = "spectral" if feature.metric == "precomputed" else "pca"
    tsne = TSNE(
        feature.dims,
        exaggeration=feature.exaggeration,
        dof=feature.dof,
        initialization=fallback if start is None else start,
        negative_gradient_method="bh" if feature.dims == 3 else "auto",
        **shared,
    )
    if len(feature.perplexities) == 1:
        return np.asarray(tsne.fit(matrix))
    return np.asarray(tsne.fit(matrix, affinity.Multiscale(matrix, feature.perplexities, **shared)))


def sklearn(matrix: np.ndarray, feature: Feature, start: np.ndarray | None) -> np.ndarray:
    from sklearn.manifold import TSNE

    return TSNE(n_jobs=-1, random_state=0).fit_transform(matrix)


def intelex(matrix: np.ndarray, feature: Feature, start: np.ndarray | None) -> np.ndarray:
    from sklearnex.manifold import TSNE

    fallback = "random" if feature.metric == "precomputed" else "pca"
    init = fallback if start is None else start
    return TSNE(metric=feature.metric, init=init, n_jobs=-1, random_state=0).fit_transform(matrix)


def manifolds(matrix: np.ndarray, feature: Feature, start: np.ndarray | None) -> np.ndarray:
    from manifolds_rs import TSNE, TsneOptim

    search = "ivf" if len(matrix) >= 10_000 else "kmknn"
    late = TsneOptim(late_exag_factor=feature.exaggeration) if feature.exaggeration > 1 else None
    return TSNE(
        metric=feature.metric,
        approx="fft_3k" if len(matrix) > 500 else "barnes_hut",
        ann="hnsw" if feature.metric == "manhattan" else search,
        optim_params=late,
    ).fit_transform(matrix)


def h2pack(matrix: np.ndarray, feature: Feature, start: np.ndarray | None) -> np.ndarray:
    from tsne_h2pack import TSNE

    search = "exact" if len(matrix) <= 100_000 else "pynndescent"
    return TSNE(feature.dims, knn_method=search, n_jobs=-1, random_state=0).fit_transform(matrix)


def umap(matrix: np.ndarray, feature: Feature, start: np.ndarray | None) -> np.ndarray:
    from umap import UMAP

    return UMAP().fit_transform(matrix)


def pacmap(matrix: np.ndarray, feature: Feature, start: np.ndarray | None) -> np.ndarray:
    from pacmap import PaCMAP

    return PaCMAP().fit_transform(matrix)


def tsne(matrix: np.ndarray, feature: Feature, start: np.ndarray | None) -> np.ndarray:
    import tsne_cli

    if feature.through_python == "embed":
        return tsne_cli.embed(matrix, normalize="none").points
    return tsne_cli.TSNE().fit_transform(matrix)


TOOLS = {
    tool.__name__: tool
    for tool in (opentsne, sklearn, intelex, manifolds, h2pack, umap, pacmap, tsne)
}


def table_to_picture(peer: str, source: str, output: str) -> None:
    import pandas as pd
    from matplotlib.figure import Figure

    table = pd.read_csv(source)
    labels = table.pop("label")
    matrix = table.to_numpy(np.float32)
    if matrix.shape[1] > 50:
        from sklearn.decomposition import PCA

        matrix = PCA(50, random_state=0).fit_transform(matrix)
    x, y = TOOLS[peer](np.ascontiguousarray(matrix), Feature(), None).T
    pd.DataFrame({"label": labels, "tsne_1": x, "tsne_2": y}).to_csv(output, index=False)
    figure = Figure(figsize=(8, 6))
    axes = figure.subplots()
    axes.legend(*axes.scatter(x, y, c=labels, s=2, cmap="tab10").legend_elements())
    figure.savefig(output + ".png", dpi=150)


if __name__ == "__main__":
    peer, source, output, name = sys.argv[1:]
    if source.endswith(".csv"):
        table_to_picture(peer, source, output)
    else:
        feature = FEATURES[name]
        start = np.load(Path(source).with_name("start.npy")) if feature.given_start else None
        np.save(output, TOOLS[peer](np.load(source), feature, start))
