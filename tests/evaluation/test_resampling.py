import os
import warnings
from dataclasses import dataclass, replace

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import slimpyomo as sp
from slimpyomo.constraints import AtLeast
from slimpyomo.drivers.core.hints import Hints
from slimpyomo.evaluation import bootstrap_optimism, cross_validate, size_path, threshold_table, weight_path
from tests.evaluation.examples import TRUE_CARD, clinic, small_estimator

X, y = clinic(240)
FOLDS = list(model_selection.StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))


def spy(**settings):
    """Return an estimator that solves nothing, and writes where and how it was fitted into its card."""

    class Spy(BaseEstimator):
        def __init__(self, n_jobs=None, time_limit=None, result=None):
            self.n_jobs, self.time_limit, self.result = n_jobs, time_limit, result

        def fit(self, X, y):
            warnings.warn("from the fit", stacklevel=1)
            self.scorecard_ = replace(TRUE_CARD, columns=(str(self.n_jobs), str(os.getpid())))
            self.result_ = self.result
            return self

    return Spy(**settings)


def test_each_fold_is_fitted_on_its_own_rows_cuts_included():
    weights, estimator = np.arange(240) % 3 + 1.0, small_estimator()
    evaluation = cross_validate(estimator, X, y, cv=3, sample_weight=weights, subgroups="site")
    assert not hasattr(estimator, "scorecard_")
    assert evaluation.predictions.index.equals(X.index)
    assert evaluation.predictions["group"].tolist() == X["site"].tolist()
    for card, (train, test) in zip(evaluation.cards, FOLDS, strict=True):
        by_hand = small_estimator().fit(X.iloc[train], y.iloc[train], weights[train])
        assert card == by_hand.scorecard_
        assert evaluation.predictions["risk"].iloc[test].tolist() == by_hand.predict_proba(X.iloc[test])[:, 1].tolist()


def test_auc_compares_rows_only_within_a_fold():
    by_fold = model_selection.cross_val_score(small_estimator(), X, y, cv=FOLDS, scoring="roc_auc")
    pairs = [y.iloc[test].value_counts().prod() for _, test in FOLDS]
    evaluation = cross_validate(small_estimator(), X, y, cv=FOLDS)
    assert evaluation.metrics().loc["auc", "estimate"] == pytest.approx(np.average(by_fold, weights=pairs))
    for line in threshold_table(evaluation).itertuples():
        assert line.flagged == pytest.approx((evaluation.predictions["risk"] >= line.risk).mean())


@pytest.mark.filterwarnings("error")
def test_a_lone_gap_or_category_does_not_stop_its_fold():
    rare = X.astype({"age": float})
    rare.iloc[0, :2] = [np.nan, "former"]
    evaluation = cross_validate(small_estimator(max_size=3), rare, y, cv=3)
    first = evaluation.predictions.iloc[0]
    card = evaluation.cards[first["fold"]]
    assert "age" in card.inputs
    cuts = {line: replace(cut, known=()) for line, cut in card.cuts.items()}
    others = replace(card, cuts=cuts).contributions(rare[:1].assign(age=0)).drop(columns="age").sum(axis=1).item()
    average = card.contributions(X[evaluation.predictions["fold"] != first["fold"]])["age"].mean()
    assert first["total"] == others + round(average)


def test_the_groups_of_a_block_follow_their_rows():
    fitted = []

    @dataclass(frozen=True)
    class KnowsTheLabels:
        groups: object

        def __call__(self, block):
            data = block.model().data
            fitted.append(np.array_equal(data.by_row(self.groups) == "yes", data.y))

    estimator = small_estimator(constraints=[KnowsTheLabels(y)])
    cross_validate(estimator, X, y, cv=2)
    bootstrap_optimism(estimator, X, y, resamples=1)
    assert len(fitted) >= 4
    assert all(fitted)


def test_data_by_row_that_would_not_follow_its_rows_is_refused():
    @dataclass(frozen=True)
    class ReadsItsField:
        groups: object

        def __call__(self, block):
            list(zip(self.groups, block.model().data.y, strict=False))

    with pytest.raises(sp.InputError, match=r"m\.data\.by_row"):
        cross_validate(small_estimator(constraints=[ReadsItsField(y)]), X, y, cv=2)
    with pytest.raises(sp.InputError, match=r"m\.data\.by_row"):
        bootstrap_optimism(small_estimator(constraints=[lambda block: ReadsItsField(y)(block)]), X, y, resamples=1)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_local_workers_give_the_same_answers(backend):
    with joblib.parallel_config(backend=backend):
        found = cross_validate(small_estimator(n_jobs=None), X, y, cv=2, n_jobs=2)
    assert found.cards == cross_validate(small_estimator(), X, y, cv=2).cards


def test_pipelines_searches_and_arrays_work():
    numbers, weights = X[["age", "dose"]], np.arange(240) % 2 + 1
    expected = cross_validate(small_estimator(), numbers, y, cv=2, sample_weight=weights).predictions["risk"].tolist()
    pipeline = make_pipeline(FunctionTransformer(lambda rows: rows[["age", "dose"]].add_prefix("_")), small_estimator())
    search = model_selection.GridSearchCV(small_estimator(), {"max_size": [2]}, cv=2)
    for estimator, rows in ((pipeline, X), (search, numbers), (small_estimator(), numbers.to_numpy())):
        assert cross_validate(estimator, rows, y, cv=2, sample_weight=weights).predictions["risk"].tolist() == expected


def test_the_bootstrap_removes_what_was_learnt_from_noise():
    random = np.random.default_rng(0)
    noise, labels = pd.DataFrame(random.normal(size=(80, 6))), np.arange(80) % 2
    table = bootstrap_optimism(small_estimator(), noise, labels, resamples=12)
    apparent = roc_auc_score(labels, small_estimator().fit(noise, labels).predict_proba(noise)[:, 1])
    assert table.loc["auc", "apparent"] == pytest.approx(apparent)
    assert 0.4 < table.loc["auc", "corrected"] < apparent - 0.05
    assert table.loc["brier", "optimism"] < 0
    assert table.loc["auc", "resamples"] == 12


def test_the_size_path_matches_separate_fits():
    path = size_path(small_estimator(), X, y, [2, 1], cv=3)
    for line in path.itertuples():
        estimator = small_estimator(max_size=line.max_size)
        held_out = cross_validate(estimator, X, y, cv=3).metrics()["estimate"]
        assert (line.card, line.loss) == (estimator.fit(X, y).scorecard_, estimator.result_.loss)
        assert line.auc == pytest.approx(roc_auc_score(y, estimator.predict_proba(X)[:, 1]))
        assert (line.held_out_auc, line.held_out_brier) == (held_out["auc"], held_out["brier"])
    assert path["size"].tolist() == [2, 1]


def test_a_path_starts_each_fit_from_the_cards_before_it():
    estimator = make_pipeline(FunctionTransformer(), small_estimator())
    tried, hand_to = [], Hints.hand_to
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Hints, "hand_to", lambda self, search: (tried.append(self.cards), hand_to(self, search)))
        cards = size_path(estimator, X, y, [1, 2, 3])["card"].tolist()
    assert tried == [[], cards[:1], cards[:2]]


def test_the_weight_path_trades_specificity_for_sensitivity():
    estimator = sp.SLIMClassifier(2, n_jobs=1, verbose=False)
    path = weight_path(estimator, X, y, [0.3, 1, 1.7], cv=2)
    assert path["sensitivity"].is_monotonic_increasing
    assert path["specificity"].is_monotonic_decreasing
    assert path["sensitivity"].nunique() == 3
    flagged = estimator.set_params(positive_weight=1.7).fit(X, y).predict(X) == "yes"
    assert path["sensitivity"][2] == pytest.approx(flagged[y == "yes"].mean())
    assert [name for name in path if name.endswith(("auc", "brier"))] == ["auc", "held_out_auc"]


def test_dask_gives_the_same_answers():
    distributed = pytest.importorskip("distributed")

    def everything():
        return [
            cross_validate(small_estimator(), X, y, cv=3).predictions,
            size_path(small_estimator(), X, y, [1, 2]),
            bootstrap_optimism(small_estimator(), X, y, resamples=2),
        ]

    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        on_dask = everything()
        with pytest.warns(UserWarning, match="from the fit"):
            cards = cross_validate(spy(), X, y).cards
        workers = set(client.run(os.getpid).values())
    assert {int(card.columns[1]) for card in cards} <= workers
    assert {int(card.columns[0]) for card in cards} == {max(1, joblib.cpu_count() // 2)}
    for found, expected in zip(on_dask, everything(), strict=True):
        pd.testing.assert_frame_equal(found, expected)


@pytest.mark.filterwarnings("ignore:from the fit")
@pytest.mark.parametrize(
    ("workers", "asked", "given"),
    [(1, None, None), (2, None, 4), (2, -1, 4), (2, 3, 3), (2, -7, 2), (3, 8, 2), (-1, None, 1), (64, 8, 1)],
)
def test_solver_threads_share_the_cores(monkeypatch, workers, asked, given):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.setattr(joblib, "effective_n_jobs", lambda n_jobs: 8 if n_jobs == -1 else n_jobs)
    with joblib.parallel_config(backend="sequential"):
        cards = cross_validate(spy(n_jobs=asked), X, y, n_jobs=workers).cards
    assert {card.columns[0] for card in cards} == {str(given)}


def test_a_warning_from_one_fold_names_it():
    rare = X.assign(rare=np.arange(len(X)) == FOLDS[1][1][0])
    with pytest.warns(UserWarning, match="In fold 2: Dropped 'rare'"):
        cross_validate(sp.RiskSLIMClassifier(1, n_jobs=1), rare, y, cv=FOLDS)


def test_unproved_folds_give_one_warning_and_are_counted():
    unproved = replace(small_estimator().fit(X, y).result_, status="time_limit", gap=0.25)
    with pytest.warns(UserWarning, match="from the fit|unproved") as caught:
        evaluation = cross_validate(spy(result=unproved), X, y, cv=3)
    assert [warning.category for warning in caught] == [UserWarning, sp.UnprovedWarning]
    assert "3 of the 3 fits ended unproved, with gaps up to 25.0%" in str(evaluation)


def test_an_interrupted_solve_stops_the_loop():
    interrupted = replace(small_estimator().fit(X, y).result_, status="interrupted")
    with pytest.raises(KeyboardInterrupt):
        cross_validate(spy(result=interrupted), X, y)


def test_a_failed_fit_names_its_place():
    with pytest.raises(sp.InfeasibleError, match=r"^In the fit with max_size=1: ") as caught:
        size_path(small_estimator(constraints=[AtLeast(2, ["age", "dose"])]), X, y, [1])
    assert "max_size" in caught.value.blocks


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cross_validate(TRUE_CARD, X, y), "cannot be fitted again"),
        (lambda: cross_validate(small_estimator(), X, y, cv=1), "cv must be at least 2"),
        (lambda: cross_validate(small_estimator(), X, y, cv=200), "too few for 200 folds"),
        (lambda: cross_validate(small_estimator(), X, y, cv=FOLDS * 2), "twice"),
        (lambda: cross_validate(small_estimator(), X, y, cv=[([0, 1], [1])]), "trained on"),
        (lambda: cross_validate(small_estimator(), X, y, n_jobs=0), "cannot be 0"),
        (lambda: bootstrap_optimism(small_estimator(), X, y, resamples=0), "at least 1"),
        (lambda: size_path(small_estimator(), X, y, 3), "list of values"),
        (lambda: weight_path(small_estimator(), X, y), "no positive_weight"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(sp.InputError, match=message):
        call()
