import numpy as np

import tsne_cli


def test_the_summary_suggests_it_where_pca_is_far_ahead(tsne):
    rng = np.random.default_rng(0)
    centres = rng.standard_t(2, (20, 2)) * 40
    np.save("far.npy", centres.repeat(30, axis=0) + rng.normal(size=(600, 2)))

    def summary(*options):
        return " ".join(tsne("embed", *options, "--no-plot").stderr.split())

    assert "--global-weight 1 would keep" in summary("far.npy", "-p", 8)
    assert "--global-weight" not in summary("iris.csv")
    weighted = summary("far.npy", "-p", 8, "--global-weight", 0.01)
    assert "global weight 0.01" in weighted
    assert "--global-weight" not in weighted
    assert "the most is 5" in tsne.error("iris.csv", "--global-weight", 6, status=2)


def test_every_interface_gives_one_map_at_any_thread_count_and_a_model_of_it(tsne, digits):
    options = "--global-weight 1 --normalize none --no-plot -q --threads 1 --save-model m.npz"
    tsne("embed", "digits.npy", "-o", "map.npy", *options.split())
    data, points = np.load("digits.npy"), np.load("map.npy")
    result = tsne_cli.embed(data, global_weight=1, normalize="none", threads=5)
    np.testing.assert_array_equal(result.points, points)
    np.testing.assert_array_equal(tsne_cli.TSNE(global_weight=1).fit_transform(data), points)
    np.testing.assert_array_equal(tsne_cli.load("m.npz").transform(data[:50]).points, points[:50])
    assert result.report["settings"]["global_weight"] == 1
