"""Forks, pools, threads, and a kernel cache that is damaged, contested or read-only."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import upweight as uw
from tests.samples import awkward

# One small kernel stands for all, which share their cache policy.
KERNEL = """
import numpy as np
from upweight.boosting.discrete import weighted_error as kernel
assert kernel(np.array([[1.0, 3.0]]), np.zeros(1, np.{}), True) == 0.25
print(sum(kernel.stats.cache_hits.values()))
"""


def launch(script, **settings):
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"} | settings
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(script)], env=environment, stdout=subprocess.PIPE, text=True
    )


def printed(process):
    output = process.communicate(timeout=240)[0]
    assert process.returncode == 0
    return output.strip()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forks_and_joblib_workers_after_a_threaded_fit():
    script = """
    import multiprocessing, joblib, upweight as uw
    from tests.samples import awkward
    def fit(_):
        X, y = awkward(0, 30_000)
        return uw.AdaBoostClassifier(random_state=0, n_jobs=2).fit(X, y).decision_function(X).sum()
    results = [fit(0)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        results += pool.map(fit, range(2))
    results += joblib.Parallel(2)(map(joblib.delayed(fit), range(2)))
    print(len(results), len(set(results)))
    """
    assert printed(launch(script)) == "5 1"


@pytest.mark.parametrize("depth", [1, 3])
def test_eight_threads_predict_on_one_model_and_fit_their_own(depth):
    X, y = awkward(0, 20_000)

    def fit(_):
        return uw.AdaBoostClassifier(n_estimators=20, max_depth=depth, random_state=0, n_jobs=2).fit(X, y)

    with ThreadPoolExecutor(8) as pool:
        shared, *others = pool.map(fit, range(8))
        results = [*pool.map(shared.predict_proba, [X] * 32), *(model.predict_proba(X) for model in others)]
    assert_array_equal(results, np.broadcast_to(results[0], (39, *results[0].shape)))


def test_a_cache_filled_by_two_processes_and_then_damaged(tmp_path):
    def both():
        racing = [launch(KERNEL.format(kind), NUMBA_CACHE_DIR=str(tmp_path)) for kind in ("int32", "int64")]
        return [printed(process) for process in racing]

    assert both() == ["0", "0"]
    assert both() == ["1", "1"]
    cut, flipped = tmp_path.rglob("*.kernel")
    cut.write_bytes(cut.read_bytes()[:100])
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 255
    flipped.write_bytes(content)
    assert both() == ["0", "0"]


def test_a_cached_kernel_finds_its_callee_after_that_is_compiled_anew(tmp_path):
    (tmp_path / "pair.py").write_text(
        "from upweight.compiled.jit import kernel\n"
        "@kernel\ndef callee(a): return a + 1, a\n"
        "@kernel\ndef caller(a): return callee(a)[0] * 2\n"
    )
    script = f"""
    import sys; sys.path.insert(0, {str(tmp_path)!r})
    from pair import callee, caller
    {{}}
    print(caller(20), *(sum(each.stats.cache_hits.values()) for each in (caller, callee)))
    """
    assert printed(launch(script.format(""), NUMBA_CACHE_DIR=str(tmp_path))) == "42 0 0"
    assert printed(launch(script.format(""), NUMBA_CACHE_DIR=str(tmp_path))) == "42 1 1"
    next(tmp_path.rglob("*.callee.*.kernel")).unlink()
    other_work_first = "callee(0.5)"  # so that Numba numbers the callee differently
    assert printed(launch(script.format(other_work_first), NUMBA_CACHE_DIR=str(tmp_path))) == "42 1 0"


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_terminal_is_told_why_it_waits(tmp_path):
    screen, terminal = os.openpty()
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run(
        [sys.executable, "-c", KERNEL.format("int32")],
        env=environment,
        stdout=terminal,
        stderr=terminal,
        check=True,
    )
    assert b"compiling" in os.read(screen, 1000)
    os.close(screen), os.close(terminal)


def test_kernels_run_where_no_folder_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    nowhere = {
        "NUMBA_CACHE_DIR": str(tmp_path / "file" / "below"),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    assert printed(launch(KERNEL.format("int32"), **nowhere)) == "0"
