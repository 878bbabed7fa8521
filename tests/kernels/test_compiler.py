import math
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bnlab
from bnlab.kernels import compiler
from tests.brute_force import random_network, random_rows

seeds = st.integers(0, 2**32 - 1)


def both_ways(work):
    """What the work gives with no kernel compiled that can do without, and with all compiled."""
    results = []
    for patience in math.inf, 0:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(compiler, "PATIENCE", patience)
            patch.setattr(compiler.Kernel, "_is_at_hand", lambda _: False)
            results.append(work())
    return results


def run_python(code, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@settings(max_examples=15)
@given(seeds, st.booleans())
def test_queries_give_the_same_bits_compiled_or_not(seed, zeros):
    def work():
        rng = np.random.default_rng(seed)
        network = random_network(rng, 8, zeros=zeros)
        row = network.sample(1, random_state=seed).iloc[0]
        evidence, target = row.iloc[:3].to_dict(), network.nodes[-1]
        return [
            *network.query(target, evidence),
            *np.concatenate(list(network.marginals(evidence).values())),
            network.most_probable(evidence).log_probability,
            *network.log_likelihood(random_rows(rng, network, 5)),
        ]

    np.testing.assert_array_equal(*both_ways(work))


@settings(max_examples=10)
@given(seeds, st.sampled_from([bnlab.NaiveBayes, bnlab.TAN]), st.booleans())
def test_classifiers_give_the_same_bits_compiled_or_not(seed, model, weighted):
    rng = np.random.default_rng(seed)
    frame = random_rows(rng, random_network(rng, 6), 40, holes=0.1).astype("category")
    frame["number"] = np.where(rng.random(40) < 0.1, np.nan, rng.normal(1e6, 1, 40))
    classes = np.arange(40) % 3
    weights = rng.random(40) * 3 * (rng.random(40) < 0.9) if weighted else None

    def work():
        return model().fit(frame, classes, sample_weight=weights).predict_proba(frame)

    np.testing.assert_array_equal(*both_ways(work))


def test_a_small_query_does_not_import_the_compiler(tmp_path):
    code = """
import sys, bnlab
network = bnlab.Network.load("structures/asia.bif")
print(network.query("lung", {"xray": "yes"})["yes"], len(network.marginals()))
print("numba" in sys.modules)
"""
    lung, n_nodes, imported = run_python(code, tmp_path)
    assert (float(lung), n_nodes, imported) == (pytest.approx(0.488711, abs=1e-6), "8", "False")


def test_a_small_comparison_with_numbers_and_holes_compiles_nothing(shared, tmp_path):
    table = str(shared / "data" / "uci" / "colic.arff")
    run_python(f"import bnlab; bnlab.compare({table!r}, models=['nb', 'tan'])", tmp_path)
    assert not list(tmp_path.rglob("*.nbc"))


DIVIDE = """
import time, numpy
from bnlab.kernels import compiler, gather
compiler.PATIENCE, joint = 0, numpy.array([[1.0, 3.0]])
wall, working = time.perf_counter(), compiler.working_seconds()
gather.divide_by_row_sum(joint)
print(joint[0, 1], (compiler.working_seconds() - working) / (time.perf_counter() - wall))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_cache_that_is_cut_short_or_damaged_only_costs_a_compilation(tmp_path):
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))"
    share, charged = run_python(full_disk + DIVIDE, tmp_path)
    assert share == "0.75"
    assert float(charged) < 0.5
    assert not list(tmp_path.rglob("*.nbc"))

    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(index.read_bytes()[:10])
    assert run_python(DIVIDE, tmp_path)[0] == "0.75"
    assert list(tmp_path.rglob("*.nbc"))


@pytest.mark.parametrize(
    "change",
    [
        "del caching.Cache._load_overload, caching.IndexDataCacheFile._load_index",
        "del caching.FunctionCache, cpu.CPUTargetOptions.__base__.no_cfunc_wrapper",
    ],
)
def test_kernels_compile_under_a_numba_whose_private_parts_have_changed(tmp_path, change):
    code = f"""
from numba import njit
from numba.core import caching, cpu, runtime
njit(lambda: 0)()  # numba's own modules take their imports first.
{change}
"""
    assert run_python(code + DIVIDE, tmp_path)[0] == "0.75"
