import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from tsne_cli import TsneError, embed


@pytest.fixture
def cells():
    rng = np.random.default_rng(0)
    kinds = np.arange(120) % 3
    counts = rng.poisson(rng.lognormal(-1, 1.5, (3, 200))[kinds]).astype(np.float32)
    obs = {"cell_type": pd.Categorical(np.array(["B", "T", "NK"])[kinds]), "passed": kinds > 0}
    return anndata.AnnData(
        sparse.csr_matrix(counts), pd.DataFrame(obs, [f"c{n}" for n in range(120)])
    )


@pytest.mark.parametrize("key", [None, "X", "doubled"])
def test_anndata_in_memory_is_read_as_on_disk(tsne, cells, key):
    cells.obsm["X_pca"], cells.layers["doubled"] = cells.X[:, :20].toarray(), 2 * cells.X
    cells.write_h5ad("cells.h5ad")
    on_disk = embed("cells.h5ad", key=key)
    for data in (cells, cells[:], anndata.read_h5ad("cells.h5ad", backed="r")):
        result = embed(data, key=key)
        assert_array_equal(result.points, on_disk.points)
        assert result.report["input"] | {"source": "cells.h5ad"} == on_disk.report["input"]
    assert result.table.index.equals(cells.obs.index)
    assert result.table.passed.dtype == on_disk.table.passed.dtype == bool


def test_stored_components_make_no_model_unless_named(cells):
    cells.obsm["X_pca"] = cells.X[:, :20].toarray()
    with pytest.raises(TsneError, match="`key='X'`"):
        embed(cells).transform(cells)
    for key in ("X", "X_pca"):
        result = embed(cells, key=key)
        assert_array_equal(result.transform(cells[:9]).points, result.points[:9])
