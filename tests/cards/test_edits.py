"""However a card is changed, it shows nothing that belongs to the old one."""

import json
import pickle
from copy import deepcopy
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest

import slimpyomo as sp
from slimpyomo import evaluation as ev
from tests.data.cohorts import GRADES, cohort, graded

X, y = cohort(400)
OPTIONS = {"binarizer": sp.Binarizer(cuts={"age": [60], "dose": [5]}), "n_jobs": 1}
ESTIMATORS = {
    "risk": (sp.RiskScoreClassifier(2, **OPTIONS), y.died),
    "checklist": (sp.ChecklistClassifier(2, **OPTIONS), y.died),
    "rules": (sp.RuleSetClassifier(4, **OPTIONS), y.died),
    "survival": (sp.SurvivalScore(2, **OPTIONS), y),
    "grades": (sp.OrdinalScoreClassifier(2, grades=GRADES, **OPTIONS), graded(400)[1]),
}


@pytest.fixture(scope="module", params=ESTIMATORS)
def solved(request):
    estimator, target = ESTIMATORS[request.param]
    return estimator.fit(X, target)


@pytest.fixture
def card(solved):
    assert "Rows" in str(solved._card)
    return deepcopy(solved._card)


def assert_has_no_counts(card):
    for copy in (card, pickle.loads(pickle.dumps(card)), replace(card, outcome="other")):
        assert (copy.bands, copy.counts) == ((), {})
        assert not {"Rows", "Observed", "Coverage"} & set(str(copy).split())
    with pytest.raises(sp.InputError, match="no counts"):
        ev.drift(card, X)


def test_a_moved_cut_takes_its_label_along_and_leaves_the_counts(card, tmp_path):
    card.save(path := tmp_path / "card.json")
    fields = json.loads(path.read_text())
    fields["cuts"]["age >= 60"]["value"] = 47
    loaded = []
    for edited in (fields, {name: value for name, value in fields.items() if name != "counted_for"}):
        path.write_text(json.dumps(edited))
        with pytest.warns(UserWarning, match="was edited"):
            loaded.append(sp.load(path))
        assert "age >= 47" in loaded[-1].features
    moved = replace(card, cuts=card.cuts | {"age >= 60": sp.Cut("age", ">=", 47)})
    for changed in (*loaded, moved):
        assert_has_no_counts(changed)
        assert "47" in str(changed)
        assert "60" not in f"{changed}{changed.reasons(X).filter(like='reason').to_numpy().tolist()}".replace("60.", "")
        assert changed.total(X).tolist() == moved.total(X).tolist()


def test_a_card_is_an_immutable_value(card):
    with pytest.raises(TypeError, match=r"dataclasses\.replace"):
        card.cuts["age >= 60"] = sp.Cut("age", ">=", 47)
    with pytest.raises(FrozenInstanceError):
        card.outcome = "another"
    for value in vars(card).values():
        assert not isinstance(value, list | set | np.ndarray)
        assert type(value) is not dict
    assert len({card, deepcopy(card), pickle.loads(pickle.dumps(card))}) == 1


def test_other_points_or_rules_leave_the_counts(card, tmp_path):
    if isinstance(card, sp.RuleSet):
        change = {"rules": [[["age >= 60", False]]]}
    else:
        change = {"points": card.points | {"age >= 60": 40}}
    assert_has_no_counts(replace(card, **change))
    card.save(path := tmp_path / "card.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.warns(UserWarning, match="was edited"):
        assert sp.load(path) == replace(card, **change)


def test_exchanged_labels_leave_the_counts_and_other_risks_do_not(card):
    assert_has_no_counts(replace(card, classes=card.classes[::-1]))
    harmless = {"outcome": "relapse"} | ({} if isinstance(card, sp.RuleSet) else {"scale": 2.0})
    assert replace(card, **harmless).bands == card.bands


def test_an_early_file_with_totals_that_its_points_cannot_give(tmp_path):
    estimator, target = ESTIMATORS["risk"]
    estimator.fit(X, target).scorecard_.save(path := tmp_path / "card.json")
    fields = {name: value for name, value in json.loads(path.read_text()).items() if name != "counted_for"}
    path.write_text(json.dumps(fields))
    assert sp.load(path) == estimator.scorecard_
    path.write_text(json.dumps(fields | {"points": fields["points"] | {"age >= 60": 40}}))
    with pytest.warns(UserWarning, match="was edited"):
        assert_has_no_counts(sp.load(path))


def test_an_edited_card_loses_its_certificate(tmp_path):
    estimator = sp.RiskSLIMClassifier(2, **OPTIONS).fit(X, y.died)
    shifted = deepcopy(estimator)
    shifted.scorecard_ = replace(estimator.scorecard_, intercept=-7)
    estimator.scorecard_ = replace(estimator.scorecard_, points=estimator.scorecard_.points | {"age >= 60": 4})
    assert_has_no_counts(estimator.scorecard_)
    for model in (estimator, shifted):
        ev.write_report(tmp_path / "report.html", model)
        assert "has no certificate" in (tmp_path / "report.html").read_text()
