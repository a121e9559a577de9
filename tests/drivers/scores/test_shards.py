"""A tree that is searched in shards gives the certificate that threads give."""

import contextlib
import os
import threading

import joblib
import numpy as np
import pytest

import slimpyomo as sp
from slimpyomo.constraints import MaxSize
from slimpyomo.drivers.scores import shards
from slimpyomo.models import riskslim_mip, slim_binary_ip


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(1)
    X = random.random((400, 14)) < 0.4
    return sp.Dataset(X, X @ random.normal(size=14) + random.logistic(size=400) > 0)


@pytest.fixture
def rounds(monkeypatch, without_starts):
    """Shorten the slices, so that a small tree takes many rounds, and list the sizes of those sent out."""
    sizes, send = [], shards.run_in_shards
    monkeypatch.setattr("slimpyomo.drivers.scores.branch_and_bound._UNIT_NANOSECONDS", 3e5)
    monkeypatch.setattr(
        "slimpyomo.drivers.scores.branch_and_bound.run_in_shards", lambda *a: sizes.append(len(a[2])) or send(*a)
    )
    return sizes


def certificate(result):
    return result.status, result.scorecard, result.objective, result.lower_bound, result.route


def risk_model(data, scale=1.0):
    return riskslim_mip(data, scale=scale, constraints=[MaxSize(6)])


@pytest.mark.parametrize(
    "build",
    [risk_model, lambda data: risk_model(data, "free"), lambda data: slim_binary_ip(data, constraints=[MaxSize(3)])],
)
def test_the_number_of_shards_changes_nothing(data, rounds, build):
    local = sp.solve(build(data), n_jobs=2)
    assert (local.status, rounds) == ("optimal", [])
    with joblib.parallel_config("threading"):
        for count in (1, 3):
            assert certificate(sp.solve(build(data), shards=count)) == certificate(local)
    assert max(rounds) > 1


def test_a_cluster_that_loses_a_worker_gives_the_same_certificate(data, rounds, monkeypatch, tmp_path):
    distributed = pytest.importorskip("dask.distributed")
    local, run_shard, lost = sp.solve(risk_model(data)), shards._run_shard, []
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "silence_logs": 50}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        workers = set(client.run(os.getpid).values())

        def die(*_):
            with contextlib.suppress(FileExistsError):  # only the first worker to come here
                (tmp_path / "died").mkdir()
                os._exit(1)
            return run_shard(*_)

        def doomed_from_the_fourth_round(function):
            lost.append(function is run_shard and len(rounds) > 3)
            return delayed(die if lost[-1] else function)

        delayed = joblib.delayed
        monkeypatch.setattr(joblib, "delayed", doomed_from_the_fourth_round)
        with joblib.parallel_config("dask"):
            result = sp.solve(risk_model(data), time_limit=None, shards=4)
        assert len(workers - set(client.run(os.getpid).values())) == 1
    assert certificate(result) == certificate(local)


def test_a_round_whose_shards_fail_is_searched_here(data, rounds, monkeypatch):
    local = sp.solve(risk_model(data))
    monkeypatch.setattr(shards, "_run_shard", lambda *_: 1 / 0)
    with joblib.parallel_config("threading"), pytest.warns(UserWarning, match="A shard failed"):
        assert certificate(sp.solve(risk_model(data), shards=2)) == certificate(local)


def test_shards_that_never_answer_leave_a_true_bound_at_the_time_limit(data, monkeypatch):
    best, released = sp.solve(risk_model(data)).objective, threading.Event()
    monkeypatch.setattr(shards, "_run_shard", lambda *_: released.wait())
    with joblib.parallel_config("threading"):
        result = sp.solve(risk_model(data), time_limit=1, shards=2)
    released.set()
    assert result.status == "time_limit"
    assert result.lower_bound < best <= result.objective


@pytest.mark.parametrize("options", [{"shards": 0}, {"shards": 1.5}, {"shards": 2, "method": "lcpa"}])
def test_shards_that_cannot_be_are_refused(data, options):
    with pytest.raises(sp.InputError, match="shards"):
        sp.solve(risk_model(data), **options)


@pytest.mark.parametrize("height", [0, 1, 7])
def test_a_stack_arrives_bit_for_bit(height):
    nodes = np.random.default_rng(height).choice([0.0, -0.0, 1.5, np.inf, np.nan], (height, 3, 5))
    arrived = shards._Changes.of(nodes).nodes()
    assert (arrived.shape, arrived.tobytes()) == (nodes.shape, nodes.tobytes())
