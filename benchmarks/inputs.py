"""The inputs of the races, each made once and kept under `work/inputs`."""

import gzip
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from features import Feature
from scipy.spatial.distance import pdist, squareform

WORK = Path(__file__).parent / "work"
SAMPLES = Path(__file__).parent.parent / "sample_data"
FASHION = Path("/usr/share/datasets/fashion-mnist")
WORDNET = Path("/usr/share/wordnet")
MOST_NOUNS, MOST_SENTENCES = 80_000, 100_000

Labelled = tuple[np.ndarray, np.ndarray]


def fashion_pixels() -> Labelled:
    def read(kind: str, header: int) -> np.ndarray:
        parts = [(FASHION / f"{part}-{kind}-ubyte.gz").read_bytes() for part in ("train", "t10k")]
        return np.concatenate([np.frombuffer(gzip.decompress(p)[header:], np.uint8) for p in parts])

    return read("images-idx3", 16).reshape(-1, 784), read("labels-idx1", 8)


def fashion(rows: int) -> Labelled:
    """Pixels / 255 on 50 components. Past 70,000 rows, copies shifted by up to 2 pixels."""
    from sklearn.decomposition import PCA

    pixels, labels = fashion_pixels()
    pca = PCA(50, svd_solver="covariance_eigh").fit(pixels[:rows] / 255)
    padded = np.pad(pixels.reshape(-1, 28, 28), [(0, 0), (2, 2), (2, 2)])
    shifts = sorted(np.ndindex(5, 5), key=lambda s: (s[0] - 2) ** 2 + (s[1] - 2) ** 2)
    copies = [
        pca.transform(padded[:rows, down : down + 28, right : right + 28].reshape(-1, 784) / 255)
        for down, right in shifts[: -(-rows // len(pixels))]
    ]
    return np.concatenate(copies)[:rows], np.resize(labels, rows)


def blended(name: str, rows: int) -> Labelled:
    """Each row lies somewhere on the line between two rows of one class of another input."""
    source, rng = prepare(name), np.random.default_rng(0)
    real, classes = np.load(source), np.load(source.with_name("labels.npy"))
    by_class, sizes = np.argsort(classes, kind="stable"), np.bincount(classes)
    ones = rng.integers(len(real), size=rows)
    labels = classes[ones]
    others = by_class[(sizes.cumsum() - sizes)[labels] + rng.integers(sizes[labels])]
    matrix, shares = real[ones], rng.random((rows, 1), np.float32)
    for start in range(0, rows, 2**16):
        block = slice(start, start + 2**16)
        matrix[block] += shares[block] * (real[others[block]] - matrix[block])
    return matrix, labels


def blends(rows: int) -> Labelled:
    return blended("fashion-70000", rows)


def clusters(rows: int) -> Labelled:
    """Three families of five Gaussian classes of unequal size, in 50 dimensions."""
    rng = np.random.default_rng(0)
    sizes = np.repeat([2000, 1000, 100], 5)
    labels = rng.choice(15, rows, p=sizes / sizes.sum())
    matrix = rng.normal(size=(rows, 50))
    matrix[np.arange(rows), labels // 5] += 20
    matrix[np.arange(rows), 3 + labels] += np.where(labels < 5, 4, 10)
    return matrix, labels


def branches(rows: int) -> Labelled:
    """A noisy tree of ten random walks in 30 dimensions, like cells that differentiate."""
    rng = np.random.default_rng(0)
    walks = [rng.normal(size=(200, 30)).cumsum(axis=0)]
    for _ in range(9):
        fork = walks[rng.integers(len(walks))][rng.integers(200)]
        walks.append(fork + rng.normal(size=(200, 30)).cumsum(axis=0))
    steps = rng.integers(2000, size=rows)
    return np.concatenate(walks)[steps] + 3 * rng.normal(size=(rows, 30)), steps // 200


def roll(rows: int) -> Labelled:
    """A Swiss roll: three columns, labelled by the distance along it."""
    from sklearn.datasets import make_swiss_roll

    matrix, along = make_swiss_roll(rows, noise=0.3, random_state=0)
    return matrix, along.astype(int)


def ratings(rows: int) -> Labelled:
    """Twelve answers from 1 to 5 by eight kinds of people, so that most distances are tied."""
    rng = np.random.default_rng(0)
    labels = rng.integers(8, size=rows)
    answers = rng.uniform(1, 5, (8, 12))[labels] + 0.7 * rng.normal(size=(rows, 12))
    return answers.round().clip(1, 5), labels


def tails(rows: int) -> Labelled:
    """Twenty heavy-tailed classes of very unequal size and spread, in eight dimensions."""
    rng = np.random.default_rng(0)
    labels = np.minimum(rng.geometric(0.2, rows), 20) - 1
    centres, spreads = 4 * rng.normal(size=(20, 8)), rng.uniform(0.3, 2, (20, 1))
    return centres[labels] + spreads[labels] * rng.standard_t(3, (rows, 8)), labels


def loops(rows: int) -> Labelled:
    """Twelve noisy closed curves in 100 dimensions, like objects photographed as they turn."""
    rng = np.random.default_rng(0)
    labels, turn = rng.integers(12, size=rows), rng.uniform(0, 2 * np.pi, (rows, 1))
    harmonics = np.cos(turn * [0, 1, 1, 2, 2, 3, 3] + np.arange(7) * np.pi / 2)
    curves = np.einsum("rh,rhd->rd", harmonics, rng.normal(size=(12, 7, 100))[labels])
    return curves + 0.5 * rng.normal(size=(rows, 100)), labels


def islands(rows: int) -> Labelled:
    """Fifteen Gaussian classes of unequal size in six dimensions, too far apart to touch."""
    rng = np.random.default_rng(0)
    labels = rng.choice(15, rows, p=rng.dirichlet(np.full(15, 3)))
    return 12 * rng.normal(size=(15, 6))[labels] + rng.normal(size=(rows, 6)), labels


def sentences(rows: int) -> Labelled:
    """WordNet's definitions through all-MiniLM-L6-v2, labelled by WordNet's topics.

    Nouns while there are enough of them, then all parts of speech, then blends of those.
    """
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    if rows > MOST_SENTENCES:
        matrix, labels = blended(f"sentences-{MOST_SENTENCES}", rows)
        return matrix / np.linalg.norm(matrix, axis=1, keepdims=True), labels
    parts = ["noun"] if rows <= MOST_NOUNS else ["noun", "verb", "adj", "adv"]
    lines = [line for part in parts for line in (WORDNET / f"data.{part}").read_text().splitlines()]
    entries = [line for line in lines if line[0] != " "]
    chosen = np.random.default_rng(0).choice(np.array(entries, object), rows, replace=False)
    model = partial(hf_hub_download, "Xenova/all-MiniLM-L6-v2")
    tokenizer = Tokenizer.from_file(model("tokenizer.json"))
    tokenizer.padding = None
    encode = tokenizer.compile().encode
    session = InferenceSession(model("onnx/model.onnx"))

    def embed(text: str) -> np.ndarray:
        ids = np.array([encode(text).ids])
        feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = session.run(None, feed)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)

    matrix = np.array([embed(entry.split("|")[1]) for entry in chosen])
    return matrix, np.array([int(entry.split()[1]) for entry in chosen])


def digits(rows: int) -> Labelled:
    return np.load(SAMPLES / "digits.npy")[:rows], np.load(SAMPLES / "digits_labels.npy")[:rows]


def pixels(rows: int) -> Labelled:
    matrix, labels = fashion_pixels()
    return matrix[:rows], labels[:rows]


def iris(rows: int) -> Labelled:
    from sklearn.datasets import load_iris

    matrix, labels = load_iris(return_X_y=True)
    return matrix[:rows], labels[:rows]


KINDS: dict[str, Callable[[int], Labelled]] = {
    make.__name__: make
    for make in (
        fashion,
        blends,
        pixels,
        sentences,
        digits,
        iris,
        clusters,
        branches,
        roll,
        ratings,
        tails,
        loops,
        islands,
    )
}


def prepare(name: str) -> Path:
    """The file for a name such as `fashion-70000` or `iris-150.csv`.

    Its folder holds `x.npy` and `labels.npy` too.
    """
    folder = WORK / "inputs" / Path(name).stem
    if not (folder / "labels.npy").exists():
        kind, rows = folder.name.split("-")
        matrix, labels = KINDS[kind](int(rows))
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / "x.npy", matrix.astype(np.float32, copy=False))
        np.save(folder / "labels.npy", labels)
    source = folder / f"x{Path(name).suffix or '.npy'}"
    if not source.exists():
        matrix, labels = np.load(folder / "x.npy"), np.load(folder / "labels.npy")
        header = ",".join(["label", *(f"x{column}" for column in range(matrix.shape[1]))])
        np.savetxt(source, np.column_stack([labels, matrix]), "%g", ",", header=header, comments="")
    return source


def prepare_for(feature: Feature, source: Path) -> Path:
    """The file to embed, with whatever else the feature needs beside it."""
    if feature.given_start:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        labels = np.load(source.with_name("labels.npy"))
        start = LinearDiscriminantAnalysis(n_components=2).fit_transform(np.load(source), labels)
        np.save(source.with_name("start.npy"), 1e-4 * start / start[:, 0].std())
    if feature.metric != "precomputed":
        return source
    distances = source.with_name("distances.npy")
    if not distances.exists():
        np.save(distances, squareform(pdist(np.load(source)).astype(np.float32)))
    return distances
