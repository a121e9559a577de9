import gc
import zlib

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

import slimpyomo as sp
from slimpyomo.solvers.registry import adapter
from tests.data.public import public_file


def pytest_addoption(parser):
    parser.addoption("--wide", action="store_true", help="run every case of the tests that are marked wide")


def pytest_collection_modifyitems(config, items):
    """Keep the same third of each wide grid of cases, unless all are asked for."""
    if not config.getoption("--wide"):
        spare = {item for item in items if item.get_closest_marker("wide") and zlib.crc32(item.name.encode()) % 3}
        config.hook.pytest_deselected(items=list(spare))
        items[:] = [item for item in items if item not in spare]


def pytest_collection_finish():
    """Spare every later collection the libraries and the list of tests."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def skip_without_solver(request):
    """Skip a test whose `solver` parameter names one that is not installed."""
    name = getattr(request.node, "callspec", None) and request.node.callspec.params.get("solver")
    if (
        name
        and name.startswith(("gurobi", "appsi_gurobi", "cbc", "glpk", "cplex", "xpress"))
        and adapter(name).version() is None
    ):
        pytest.skip(f"{name} is not installed")


@pytest.fixture
def without_starts(monkeypatch):
    """Switch the heuristics off. On small problems they find the optimum, which would hide a bound that is too high."""
    for name in ("start", "swap", "polish"):
        monkeypatch.setattr(f"slimpyomo.drivers.scores.logistic.start.RiskHeuristics.{name}", lambda *_: None)
    for name in ("start", "anneal", "polish"):
        monkeypatch.setattr(f"slimpyomo.drivers.scores.zero_one.start.ZeroOneHeuristics.{name}", lambda *_: None)


@pytest.fixture(scope="session")
def cancer_at_medians():
    table = load_breast_cancer(as_frame=True)
    return sp.Dataset(table.data > table.data.median(), table.target)


@pytest.fixture(scope="session")
def small():
    """Three informative 0/1 features and two of noise."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(0, 2, (200, 5)), columns=["fever", "cough", "rash", "noise1", "noise2"])
    return X, 2 * X.fever + 3 * X.cough - 2 * X.rash - 1 + random.logistic(size=200) > 0


@pytest.fixture(scope="session")
def hard():
    """Forty real features with a share of the signal each, which no method proves in seconds."""
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 40)).round(2)
    return sp.Dataset(X, X @ random.normal(size=40) + 3 * random.logistic(size=600) > 0)


@pytest.fixture(scope="session")
def public_table():
    """Return a reader of the public benchmark tables that have their label first."""

    def read(name):
        table = pd.read_csv(public_file(name))
        return sp.Dataset(table.iloc[:, 1:], table.iloc[:, 0] > 0)

    return read
