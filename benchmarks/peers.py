"""Run one peer as a user's script would: `python peers.py PEER INPUT OUTPUT`.

Every peer gets all cores and its defaults, but for settings that make it faster. An `.npy` input
gives an `.npy` output. A `.csv` input goes through pandas and PCA to a CSV and a picture.
"""

import sys

import numpy as np


def opentsne(matrix: np.ndarray) -> np.ndarray:
    from openTSNE import TSNE

    return np.asarray(TSNE(n_jobs=-1, random_state=0).fit(matrix))


def sklearn(matrix: np.ndarray) -> np.ndarray:
    from sklearn.manifold import TSNE

    return TSNE(n_jobs=-1, random_state=0).fit_transform(matrix)


def intelex(matrix: np.ndarray) -> np.ndarray:
    from sklearnex.manifold import TSNE

    return TSNE(n_jobs=-1, random_state=0).fit_transform(matrix)


def manifolds(matrix: np.ndarray) -> np.ndarray:
    from manifolds_rs import TSNE

    approx = "fft_3k" if len(matrix) > 500 else "barnes_hut"
    return TSNE(approx=approx, ann="ivf" if len(matrix) >= 10_000 else "kmknn").fit_transform(
        matrix
    )


def h2pack(matrix: np.ndarray) -> np.ndarray:
    from tsne_h2pack import TSNE

    search = "exact" if len(matrix) <= 100_000 else "pynndescent"
    return TSNE(knn_method=search, n_jobs=-1, random_state=0).fit_transform(matrix)


PEERS = {peer.__name__: peer for peer in (opentsne, sklearn, intelex, manifolds, h2pack)}


def table_to_picture(peer: str, source: str, output: str) -> None:
    import pandas as pd
    from matplotlib.figure import Figure

    table = pd.read_csv(source)
    labels = table.pop("label")
    matrix = table.to_numpy(np.float32)
    if matrix.shape[1] > 50:
        from sklearn.decomposition import PCA

        matrix = PCA(50, random_state=0).fit_transform(matrix)
    x, y = PEERS[peer](np.ascontiguousarray(matrix)).T
    pd.DataFrame({"label": labels, "tsne_1": x, "tsne_2": y}).to_csv(output, index=False)
    figure = Figure(figsize=(8, 6))
    axes = figure.subplots()
    axes.legend(*axes.scatter(x, y, c=labels, s=2, cmap="tab10").legend_elements())
    figure.savefig(output + ".png", dpi=150)


if __name__ == "__main__":
    peer, source, output = sys.argv[1:]
    if source.endswith(".csv"):
        table_to_picture(peer, source, output)
    else:
        np.save(output, PEERS[peer](np.load(source)))
