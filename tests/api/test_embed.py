import inspect
import io
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scipy import sparse

import tsne_cli
from tsne_cli import TsneError, TsneWarning, embed


@pytest.fixture
def iris(tsne):
    return pd.read_csv("iris.csv")


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("-p 5+20 --dims 3 --seed 2", {"perplexity": [5, 20], "dims": 3, "seed": 2}),
        ("--exclude 1,2 --normalize MinMax", {"exclude": [1, 2], "normalize": "MinMax"}),
        (
            "--columns petal* --no-label -p 9+20",
            {"columns": "petal*", "no_label": True, "perplexity": "9+20"},
        ),
        (
            "--where species=setosa --sample 40 --fidelity",
            {"where": {"species": "setosa"}, "sample": 40, "fidelity": True},
        ),
    ],
)
def test_a_path_and_a_frame_give_what_the_command_writes(tsne, iris, flags, options):
    report = tsne.report("iris.csv", *flags.split())
    from_path, from_frame = embed(Path("iris.csv"), **options), embed(iris, **options)
    written = pd.read_csv("iris.tsne.csv")
    for result in (from_path, from_frame):
        assert_array_equal(result.points, written.filter(like="tsne_").astype(np.float32))
        table = result.table.reset_index(drop=True)
        pd.testing.assert_frame_equal(table, written, check_dtype=False)
        assert json.loads(json.dumps(result.report))["quality"] == report["quality"]
    assert from_path.report.keys() == report.keys()
    assert from_path.report["settings"].keys() == report["settings"].keys()


def test_arrays_of_every_kind_give_the_commands_map(tsne, digits):
    tsne("embed", "digits.npy", "--labels", "digits_labels.npy", "-o", "map.npy", "--no-plot")
    pixels, labels = digits
    for data in (pixels, pixels.tolist(), pixels.reshape(-1, 8, 8), pixels.astype(object)):
        result = embed(data, labels=labels)
        assert_array_equal(result, np.load("map.npy"))
    assert result.points.dtype == np.float32
    assert_array_equal(result.table.label, labels)


def test_a_sparse_matrix_gives_the_commands_map_and_is_left_alone(tsne):
    matrix = sparse.random_array((120, 200), density=0.2, format="csr", rng=0)
    matrix.data[0] = np.nan
    sparse.save_npz("x.npz", matrix)
    tsne("embed", "x.npz", "-o", "map.npy", "--no-plot")
    assert_array_equal(embed(matrix).points, np.load("map.npy"))
    assert np.isnan(matrix.data[0])


def test_other_columns_keep_their_types_and_the_table_its_index(iris):
    frame = iris.assign(
        species=iris.species.astype("category"),
        user_id=pd.array([2**60 + n if n else None for n in range(150)]),
        seen=pd.date_range("2024-01-01", periods=150, tz="Europe/Paris"),
        checked=np.arange(150) % 2 == 0,
    ).sample(frac=1, random_state=0)
    table = embed(frame, sample=100).table
    for name in ("species", "user_id", "seen", "checked"):
        pd.testing.assert_series_equal(table[name], frame.loc[table.index, name])


def test_an_index_of_names_is_an_id_and_never_a_feature(iris):
    result = embed(iris.set_axis(pd.Index([f"p{n}" for n in range(150)], name="plant")))
    assert result.report["input"]["ids"] == ["plant"]
    assert result.table.groupby("plant").size().max() == 1
    by_length = embed(iris.set_index("sepal_length"))
    assert by_length.report["input"]["features"] == 3


def test_frames_with_odd_columns(iris):
    plain = embed(iris).points
    assert_array_equal(embed(pa.Table.from_pandas(iris)).points, plain)
    assert_array_equal(embed(iris.convert_dtypes()).points, plain)
    odd = iris.assign(nothing=None, tags=[["a"], [], None] * 50, bin=pd.cut(iris.index, 3))
    odd["kind"] = pd.Categorical([None] * 150)
    assert_array_equal(embed(odd).points, plain)
    assert list(embed(odd).table.tags[0]) == ["a"]
    assert_array_equal(embed(iris.assign(note=[1, "a", None] * 50)).points, plain)
    vectors = pd.DataFrame({"species": iris.species, "vector": list(iris.iloc[:, :4].to_numpy())})
    assert_array_equal(embed(vectors).points, plain)


def test_masked_and_missing_rows_keep_their_lines(iris):
    masked = np.ma.masked_array(iris.iloc[:, :4])
    masked[3] = np.ma.masked
    assert np.flatnonzero(np.isnan(embed(masked).points[:, 0])).tolist() == [3]


def test_labels_in_another_order_are_not_guessed_at(iris):
    features, species = iris.iloc[:, :4], iris.species
    assert_array_equal(embed(features, labels=species).table.species, species)
    assert_array_equal(embed(features, labels=species.rename(None)).table.label, species)
    assert_array_equal(embed(features, labels=list(species)).table.label, species)
    with pytest.raises(TsneError, match="another index"):
        embed(features, labels=species[::-1])


def test_a_result_can_start_another_map(tsne, iris):
    tsne("embed", "iris.csv", "-o", "first.npy", "--no-plot")
    tsne("embed", "iris.csv", "-o", "second.npy", "--no-plot", "--init", "first.npy", "-p", 9)
    assert_array_equal(embed(iris, init=embed(iris), perplexity=9), np.load("second.npy"))


def test_models_pass_between_python_and_the_command(tsne, iris):
    iris[::2].to_csv("old.csv", index=False)
    iris[1::2].to_csv("new.csv", index=False)
    tsne("embed", "old.csv", "--save-model", "theirs.npz", "--no-plot")
    result = embed(iris[::2])
    result.save("ours.npz")
    tsne("transform", "ours.npz", "new.csv", "--no-plot")
    written = pd.read_csv("new.tsne.csv").set_axis(iris.index[1::2])
    loaded = tsne_cli.load("theirs.npz")
    assert_array_equal(loaded.points, result.points)
    assert_array_equal(loaded.table.species, iris.species[::2])
    for model in (result, loaded, pickle.loads(pickle.dumps(result))):
        placed = model.transform(iris[1::2].iloc[:, ::-1])
        pd.testing.assert_frame_equal(placed.table, written, check_dtype=False)
        assert placed.report["quality"]["label_agreement"] > 0.9


def test_pictures(tsne, iris):
    result = embed(iris, compare=True)
    assert [axes.get_title("left") for axes in result.plot().axes] == [
        "raw columns",
        "PCA",
        "t-SNE",
    ]
    figure = embed(iris).plot(["species", "petal_length"], title="$x^$", size=(9, 4))
    assert [axes.get_title("left") for axes in figure.axes] == ["species", "petal_length"]
    assert tuple(figure.get_size_inches()) == (9, 4)
    result.save("m.npz")
    for shown in (result, figure, result.transform(iris), tsne_cli.load("m.npz")):
        assert Image.open(io.BytesIO(shown._repr_png_())).width > 500


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"perplexity": 60}, "`perplexity=49.66`"),
        ({"perplexity": -1}, "`perplexity`: -1 is not 1 or more"),
        ({"iterations": 1.5}, "`iterations`: 1.5 is not a whole number"),
        ({"metric": "hamming"}, "`metric`.*cosine"),
        ({"label": "specie"}, "`label`.*Did you mean species"),
        ({"label": ["a", "b"]}, "`labels` takes values"),
        ({"labels": [1, 2]}, "labels has 2 rows and data has 150"),
        ({"fidelity": "no"}, "True or False"),
        ({"sigma": 1, "method": "fast"}, "`sigma` works with `method='exact'`"),
        ({"exclude": "--sample"}, "no column '--sample'"),
    ],
)
def test_errors_name_parameters(iris, options, named):
    with pytest.raises(TsneError, match=named):
        embed(iris, **options)


@pytest.mark.parametrize(
    ("data", "named"),
    [
        ({"a": 1}, "is a dict"),
        ([[1, 2], [3]], "differ in length"),
        (np.ones((9, 2)), "nothing to map$"),
    ],
)
def test_data_that_cannot_be_embedded(data, named):
    with pytest.raises(ValueError, match=named):
        embed(data)


@pytest.mark.parametrize(
    ("name", "named"),
    [("perplexty", "perplexity"), ("plot", "result.plot"), ("n_components", "dims")],
)
def test_an_unknown_keyword_is_a_type_error_with_advice(iris, name, named):
    with pytest.raises(TypeError, match=named):
        embed(iris, **{name: 5})


def test_the_signatures_of_the_public_methods_can_be_inspected(iris):
    for made in (result := embed(iris), result.explain(), tsne_cli.TSNE()):
        methods = inspect.getmembers_static(type(made), inspect.isfunction)
        own = [method for _, method in methods if method.__module__.startswith("tsne_cli")]
        assert own
        assert all(inspect.signature(method).parameters for method in own)


def test_warnings_point_at_the_caller_and_progress_is_asked_for(iris, capfd):
    with pytest.warns(TsneWarning, match="`iterations=250`") as caught:
        embed(iris, iterations=30)
    assert caught[0].filename == __file__
    assert capfd.readouterr() == ("", "")
    embed(iris, quiet=False)
    assert "Optimising" in capfd.readouterr().err


STATE = """
import csv, gc, logging, os, signal, sys, threading, warnings
from concurrent.futures import ThreadPoolExecutor
import matplotlib.figure, numpy as np, pandas, pyarrow, sklearn.base, threadpoolctl

def state():
    return (
        csv.field_size_limit(), gc.isenabled(), dict(os.environ), list(warnings.filters),
        logging.getLogger("matplotlib").level, matplotlib.rcParams["text.parse_math"],
        signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM), np.geterr(),
        np.random.get_state()[1].tolist(), threadpoolctl.threadpool_info(),
        threading.active_count(),
    )

before = state()
from tsne_cli import TSNE, embed
result = embed("iris.csv")
result.plot(), result.report, result.table, result.save("m.npz"), result.transform("iris.csv")
with ThreadPoolExecutor(3) as threads:
    list(threads.map(lambda rows: embed(np.load("digits.npy")[:rows]), (50, 240, 100)))
assert state() == before, [pair for pair in zip(before, state()) if pair[0] != pair[1]]
"""


def test_no_global_state_changes(tsne):
    subprocess.run([sys.executable, "-c", STATE], check=True)


def test_a_plain_call_imports_nothing_heavy(tsne):
    embed("digits.npy")  # So that the kernels are compiled.
    script = "import sys, tsne_cli; tsne_cli.embed('digits.npy').report; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "numpy" in modules
    assert not {"sklearn", "pandas", "pyarrow", "matplotlib", "numba", "click", "rich"} & {*modules}
