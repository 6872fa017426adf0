import io

import flowio
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tsne_cli.data.normalize.normalizer import fit_normalizer
from tsne_cli.settings import Preparing


def fcs_of(columns, keywords=None, late=0, drop=()):
    """From channels named `detector` or `detector=marker`, each stored in its own type."""
    events = np.rec.fromarrays(list(columns.values()))
    text = {"$BYTEORD": "1,2,3,4", "$DATATYPE": "F", "$MODE": "L", "$NEXTDATA": 0}
    text |= {"$PAR": len(columns), "$TOT": len(events)}
    for n, (name, values) in enumerate(columns.items(), 1):
        detector, _, marker = name.partition("=")
        text |= {f"$P{n}N": detector, f"$P{n}B": 8 * values.itemsize, f"$P{n}R": 262144}
        text |= {f"$P{n}S": marker} if marker else {}
    start, stop = 4000, 4000 + events.nbytes - 1
    text |= {"$BEGINDATA": start + late, "$ENDDATA": stop} | (keywords or {})
    text = "|" + "".join(f"{key}|{value}|" for key, value in text.items() if key not in drop)
    header = "FCS3.1    " + "".join(f"{n:8}" for n in (58, 57 + len(text), start, stop, 0, 0))
    return (header + text).encode().ljust(start) + events.tobytes()


def named(names, events):
    return dict(zip(names, np.float32(events).T, strict=True))


def normalizer_of(dataset):
    return fit_normalizer(dataset.whole.features, Preparing())


SPILL = {"SPILL": "2,B1-A,R1-A,1,0.2,0.1,1"}


def test_fcs_is_compensated_and_knows_its_markers(load, fcs, dyes, spillover):
    assert_allclose(load(fcs).features, dyes, rtol=1e-4)
    assert_allclose(load(fcs, compensate=False).features, dyes @ spillover, rtol=1e-6)
    assert load(fcs, columns="cd19,FSC-A").feature_names == ["FSC-A", "R1-A"]
    assert fit_normalizer(load(fcs).whole.features, Preparing()).cofactor == 150


def test_fcs_output_gains_two_channels_and_is_compensated_once(load, written, fcs):
    copy = written(load(fcs), "fcs")
    flow = flowio.FlowData(io.BytesIO(copy))
    assert flow.pnn_labels[-2:] == ["tsne_1", "tsne_2"]
    assert flow.as_array()[7, -2:].tolist() == [7, 7.5]
    assert_array_equal(load(copy).features, load(fcs).features)


@pytest.mark.parametrize(
    ("markers", "others"),
    [
        (
            ["Nd142Di=142Nd_CD19", "Nd143Di=CD3", "Sm147Di=CD4", "Pd106Di=106Pd_CD45"],
            [
                "La139Di=BC1",
                "Pd102Di=102Pd",
                "Ir191Di=191Ir_DNA1",
                "Ce140Di=140Ce_Beads",
                "Pt195Di=195Pt_Cisplatin",
                "Xe131Di=131Xe",
                "Gd157Di",
                "Event_length",
                "File Number",
            ],
        ),
        (
            ["B1-A=CD3", "R1-A=HLA-A", "V1-H=CD8"],
            ["B1-H=CD3", "B1-W", "V2-A=Live/Dead", "Y1-A", "HDR-CE", "FSC-A", "SSC-B-H", "Time"],
        ),
        (["FL1 Log", "FL2 Lin"], ["FL1 Lin", "FS Lin", "Pulse Width", "Event Count"]),
    ],
)
def test_only_markers_are_features(load, random, markers, others):
    events = random.lognormal(5, 2, (200, len(markers + others)))
    dataset = load(fcs_of(named(others + markers, events)))
    assert dataset.feature_names == [name.partition("=")[0] for name in markers]


@pytest.mark.parametrize("mark", ["custom", "applied"])
def test_values_from_r_are_compensated_and_transformed_once(load, random, spillover, mark):
    dyes = random.lognormal(6, 2, (2000, 2))
    keywords, channels = SPILL | {"transformation": mark}, ["B1-A", "R1-A"]
    for stored in (dyes @ spillover, dyes):
        dataset = load(fcs_of(named(channels, stored), keywords))
        assert_allclose(dataset.features, dyes, rtol=1e-2)
        assert normalizer_of(dataset).method == "arcsinh"
    finished = np.arcsinh(dyes / 150)
    dataset = load(fcs_of(named(channels, finished), keywords))
    assert_allclose(dataset.features, finished, rtol=1e-6)
    assert normalizer_of(dataset).method == "none"


def test_linear_channels_beside_transformed_markers_are_no_features(load, random):
    events = np.hstack([random.normal(2, 1, (200, 3)), random.lognormal(6, 1, (200, 2))])
    dataset = load(fcs_of(named("ABCDE", events), {"transformation": "custom"}))
    assert (dataset.feature_names, normalizer_of(dataset).method) == (list("ABC"), "none")


def test_a_logarithmic_amplifier_gives_raw_values_and_so_does_its_copy(load, written, random):
    stored = random.integers(0, 1024, (2, 200), np.uint16)
    keywords = {"$DATATYPE": "I", "$P1E": "4,0.1", "$P2E": "4,0.1", "$P1R": 1024, "$P2R": 1024}
    dataset = load(fcs_of({"FL1": stored[0] | 2**15, "FL2": stored[1]}, keywords))
    for each in (dataset, load(written(dataset, "fcs"))):
        assert_allclose(each.features, 0.1 * 10 ** (stored.T / 256), rtol=1e-5)
        assert normalizer_of(each).cofactor == 0.57


def test_gains_and_each_channels_own_type(load, written, dyes):
    columns = {"A": np.float32(dyes[:, 0]), "B": np.uint32(dyes[:, 1]), "C": dyes[:, 0]}
    content = fcs_of(columns, {"$P1G": 4, "$P2DATATYPE": "I", "$P3DATATYPE": "D"}, drop=["$MODE"])
    expected = np.column_stack([columns["A"] / 4, columns["B"], columns["C"]])
    assert_array_equal(load(content).features, expected)
    assert_array_equal(load(written(load(content), "fcs")).features, expected)
    assert_array_equal(load(content, apply_gains=False).features[:, 0], columns["A"])


@pytest.mark.parametrize(
    "flaw",
    [
        {"drop": ["$BEGINDATA", "$ENDDATA"]},
        {"late": 46},
        {"keywords": {"$SPILLOVER": "2,A,B"}},
    ],
)
def test_common_flaws_do_no_harm(load, dyes, flaw):
    assert_array_equal(load(fcs_of(named("AB", dyes), **flaw)).features, np.float32(dyes))


def test_a_copy_keeps_every_keyword(load, written, dyes, spillover):
    keywords = {"FILENAME": "/data/a.fcs", "A/B": "$5 || $6", "$P1V": 450, "$UNICODE": "x"} | SPILL
    dataset = load(fcs_of(named(["B1-A", "R1-A"], dyes @ spillover), keywords))
    copy = written(dataset, "fcs")
    assert all(f"|{key}|{value}|".encode() in copy for key, value in keywords.items())
    assert_array_equal(load(copy).features, dataset.features)
