"""Kernels are cached, and still run where Numba's internals have changed or it is switched off."""

import os
import subprocess
import sys
from functools import partial

import pytest

UNTESTED = "numba.version_info = numba.version_info._replace(short=(9, 0))"
SOLVES = """
import slimpyomo as sp
from tests.oracles.restrictions import FAMILIES, assert_optimal
for family in ("risk", "free", "slim", "rules", "max-average"):
    assert_optimal(family, FAMILIES[family].build([]), "auto", lambda on: True)
"""
KERNELS = """
import numpy as np
from slimpyomo.kernels import compile
from slimpyomo.kernels.tree.table import Table, all_rows, merge
assert (compile.options_for(True, True, True) == {}) == IS_PLAIN
table = Table.build(np.array([[0.0, 0, 1, 1], [0, 1, 0, 1]]), np.arange(4.0), np.ones(4))
assert merge(table, all_rows(table), np.arange(1)).positive.tolist() == [1, 5]
"""
CALLER = """
from slimpyomo.kernels.compile import entry, inner, shared
@shared
def doubled(x): return 2 * x
@inner
def between(x): return doubled(x) + 1
@entry
def caller(x): return between(x)
"""


def test_a_small_solve_works_without_the_compiler():
    subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", SOLVES],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        check=True,
    )


@pytest.mark.wide
@pytest.mark.parametrize(
    ("change", "is_plain"),
    [
        ("del numba.core.typed_passes.NativeLowering", True),
        ("numba.core.codegen.JITCodeLibrary = type('JITCodeLibrary', (), {})", True),
        (UNTESTED, False),
        (
            f"{UNTESTED}; numba.core.compiler_machinery.register_pass = lambda **_: lambda kind: kind",
            True,
        ),
    ],
)
def test_changed_internals_leave_the_public_api(change, is_plain, tmp_path):
    script = f"import numba, numba.core.typed_passes\n{change}\nIS_PLAIN = {is_plain}{KERNELS}"
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, check=True)


def test_a_cached_kernel_runs_after_its_callee_has_left_the_cache(tmp_path):
    (tmp_path / "two.py").write_text(CALLER)
    command = [sys.executable, "-c", "from two import caller; print(caller(20), len(caller.stats.cache_hits))"]
    run = partial(subprocess.check_output, command, cwd=tmp_path, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)})
    assert run().split() == [b"41", b"0"]
    assert [path.unlink() for path in list(tmp_path.rglob("two.doubled-*"))]
    assert run().split() == [b"41", b"1"]


def test_kernels_are_cached_outside_the_package_and_loaded_from_there(tmp_path):
    script = """
import numpy as np
from slimpyomo.kernels.tree.table import Table, all_rows, view_of
table = Table.build(np.eye(2), np.ones(2), np.ones(2))
view_of(table, all_rows(table), np.arange(2))
print(sum(view_of.stats.cache_hits.values()))
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    hits = [subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) for _ in range(2)]
    assert hits == ["0\n", "1\n"]
    assert list(tmp_path.rglob("*view_of*.nbc"))
