import os
import platform
import subprocess
import sys

import llvmlite.binding as llvm
import pytest
from llvmlite import ir

from tsne_cli.engine.native.instructions import INDEX, WAYS, byte_products

AGAINST_THE_DEFINITIONS = """
import numpy as np
from tsne_cli.arrays import Floats, Indices, Matrix
from tsne_cli.engine.native import Kernel
from tsne_cli.engine.native.lanes import *

def use_lanes(
    words: Indices, word: int, points: Matrix, sums: Indices, packed: Floats, fetched: Floats
) -> int:
    store(sums, 0, add_products(load(sums, 0, 32), load(words, 0, 32), np.uint32(word)))
    x, _, _, last = fetch(points, words, 5, 7, 16, 4)
    store(fetched, 0, x)
    store(fetched, 16, last)
    lanes = load_first(points, 3, 14, 16)
    store_below(packed, 2, lanes, lanes, 0.5)
    return count_below(lanes, 0.5)

rng, kernel = np.random.default_rng(0), Kernel(use_lanes)
for word in 1000 * (0x7F7F7F7F, 0x01407F00, 0x33221155):
    words, points = rng.integers(2**32, size=32, dtype=np.uint32), rng.random((8, 4), np.float32)
    words[:2] = 0x7F7F7F7F, 0x81818181
    results = []
    for function in (use_lanes, kernel):
        sums, (packed, fetched) = np.arange(32, dtype=np.uint32), np.zeros((2, 32), np.float32)
        count = function(words, word, points, sums, packed, fetched)
        results.append((sums.tolist(), packed[: 2 + count].tolist(), fetched.tolist()))
    assert results[0] == results[1], results
"""


@pytest.mark.parametrize("features", ["", "+avx2", "+avx2,+avxvnni", "+avx512f,+avx512vnni", None])
def test_every_processor_gets_the_same_results(tmp_path, features):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    if features is not None:
        llvm.initialize_native_target()
        present = llvm.get_host_cpu_features().flatten().split(",")
        if platform.machine() != "x86_64" or not {*features.split(",")} <= {*present, ""}:
            pytest.skip("this processor lacks them")
        environment |= {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    (script := tmp_path / "lanes_in_use.py").write_text(AGAINST_THE_DEFINITIONS)
    subprocess.run([sys.executable, script], env=environment, check=True)
    assert list(tmp_path.glob("*use_lanes.o"))


@pytest.mark.parametrize(
    ("feature", "instruction"),
    [
        *zip(
            [way[0] for way in WAYS],
            ["vpdpbusd", "vpdpbusd", "vpmaddubsw", "sdot", "mul"],
            strict=True,
        )
    ],
)
def test_every_way_compiles_for_its_processor(feature, instruction):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    words, module = ir.VectorType(INDEX, 32), ir.Module()
    function = ir.Function(module, ir.FunctionType(words, [words] * 3), "products")
    builder = ir.IRBuilder(function.append_basic_block())
    builder.ret(byte_products(builder, [feature], *function.args))
    target = llvm.Target.from_triple("x86_64" if "avx" in feature else "aarch64")
    machine = target.create_target_machine(features=feature)
    assert instruction in machine.emit_assembly(llvm.parse_assembly(str(module))).replace(
        "smlal", "mul"
    )
