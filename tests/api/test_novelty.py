"""New rows that the map has not seen the like of."""

import numpy as np
import pytest

from tsne_cli import embed
from tsne_cli.plots.panels import sheet_of, with_backdrop

pytestmark = pytest.mark.filterwarnings("ignore::tsne_cli.errors.TsneWarning")


def novel(model, rows):
    return model.transform(rows).findings["novelty"] > 1


@pytest.mark.parametrize("known", [2000, 300])
def test_a_lineage_that_hides_in_noise_is_flagged_by_its_companions(known):
    """Its shift is small beside the distance between any two rows, as for a cell type."""
    rng = np.random.default_rng(0)
    old, ordinary, lineage = (0.8 * rng.normal(size=(rows, 50)) for rows in (known, 1000, 400))
    old[:, 10:] *= 1.25
    ordinary[:, 10:] *= 1.25
    lineage[:, 0] += 5.5
    model = embed(old, normalize="none")
    flags = novel(model, np.vstack([lineage, ordinary]))
    assert flags[:400].mean() >= 0.8
    assert flags[400:].mean() <= 0.03
    assert np.mean([novel(model, lineage[[row]]) for row in range(20)]) < 0.6


def test_confidence_tells_right_labels_from_wrong_ones(digits):
    data, labels = digits
    old = np.arange(len(data)) % 4 == 0
    found = embed(data[old], labels=labels[old]).transform(data[~old]).findings
    is_right = found["nearest_label"].astype(int) == labels[~old]
    confidence = found["label_confidence"]
    assert confidence[is_right].mean() > confidence[~is_right].mean() + 0.3
    assert not confidence[found["novelty"] > 1].any()


@pytest.mark.parametrize("options", [{}, {"pca": 10}, {"metric": "cosine"}])
def test_every_old_row_of_a_large_map_lands_on_its_point(blobs, options):
    data = np.exp(blobs(20_000, width=30, classes=40)[0] / 3)
    data[::97, 3] = np.nan
    model = embed(data, iterations=60, **options)
    np.testing.assert_array_equal(model.transform(data).points, model.points)


def test_the_picture_spreads_new_rows_out_and_keeps_the_maps_colours(digits):
    data, names = digits[0], np.char.add("digit ", digits[1].astype(str))
    old, new = digits[1] < 8, digits[1] >= 7
    model = embed(data[old], labels=names[old])
    placed = model.transform(data[new], labels=names[new])

    def colors(result):
        return {
            group.name: group.color
            for group in with_backdrop(sheet_of(result.scene()).panels[0])[1]
        }

    def spots(points):
        return len(np.unique(np.rint(points * 200 / np.ptp(model.points)), axis=0))

    assert colors(placed)["digit 7"] == colors(model)["digit 7"]
    assert colors(placed)["digit 8"] not in colors(model).values()
    assert spots(placed.points) < 0.7 * new.sum() < spots(placed.scene().points)
