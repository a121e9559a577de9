"""Programs written against a release keep working, and what they saved opens whole."""

import importlib
import json
import pickle
from functools import reduce

import pytest
from sklearn.base import clone

import slimpyomo as sp
from tests.promises import record

RELEASES = sorted(path.parent for path in record.HERE.glob("*/api.json"))
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def recorded(kind):
    """Run a test on each entry of this file, in each release."""
    cases = [
        pytest.param(release, name, entry, id=f"{release.name}-{name}")
        for release in RELEASES
        for name, entry in json.loads((release / f"{kind}.json").read_text()).items()
    ]
    assert cases
    return pytest.mark.parametrize(("release", "name", "then"), cases)


def takes_the_same_calls(then, now):
    """Old parameters keep their names, places and defaults, and new ones are optional."""
    by_place = [[p for p in parameters if p[1].startswith("POSITIONAL")] for parameters in (then, now)]
    added = [p for p in now if p not in then]
    return (
        by_place[1][: len(by_place[0])] == by_place[0]
        and all(p in now for p in then)
        and all(default is not None or kind.startswith("VAR") for _, kind, default in added)
    )


@pytest.mark.parametrize(
    "now",
    [
        [["b", "POSITIONAL_OR_KEYWORD", "1"]],
        [["a", "POSITIONAL_OR_KEYWORD", "2"]],
        [["a", "KEYWORD_ONLY", "1"]],
        [["b", "POSITIONAL_OR_KEYWORD", "1"], ["a", "POSITIONAL_OR_KEYWORD", "1"]],
        [["a", "POSITIONAL_OR_KEYWORD", "1"], ["b", "KEYWORD_ONLY", None]],
    ],
)
def test_a_broken_signature_is_noticed(now):
    assert not takes_the_same_calls([["a", "POSITIONAL_OR_KEYWORD", "1"]], now)


@recorded("api")
def test_a_public_name_takes_the_same_calls(release, name, then):
    module, _, attribute = name.partition(":")
    thing = getattr(importlib.import_module(module), attribute)
    assert thing is reduce(getattr, [*module.split(".")[1:], attribute], sp)
    now = record.describe(thing)
    assert takes_the_same_calls(then["parameters"], now["parameters"])
    for method, parameters in then.get("methods", {}).items():
        assert takes_the_same_calls(parameters, now["methods"][method]), method
    for kind in then.keys() & {"attributes", "bases"}:
        assert set(then[kind]) <= set(now[kind])


@recorded("flags")
def test_a_command_keeps_its_flags(release, name, then):
    assert set(then) <= set(record.flags(name))


@recorded("behaviour")
def test_a_pickle_opens_whole(release, name, then):
    opened = pickle.loads((release / f"{name}.pickle").read_bytes())
    for fitted in (opened, pickle.loads(pickle.dumps(opened))):
        now = record.behaviour(fitted, record.table_for(name))
        assert now.pop("result").items() >= then["result"].items()
        for call, values in now.items():
            assert values == (list(map(pytest.approx, then[call])) if call == "predict_proba" else then[call])
        result = getattr(fitted, "result_", fitted)
        assert result.status in str(result)
        assert result.status in result._repr_html_()


@recorded("behaviour")
def test_a_saved_card_opens_whole(release, name, then, tmp_path):
    card = sp.load(release / f"{name}.card.json")
    assert card.total(record.table_for(name)).tolist() == then["total"]
    assert card == record.card_in(pickle.loads((release / f"{name}.pickle").read_bytes()))
    card.save(tmp_path / "again.json")
    assert sp.load(tmp_path / "again.json") == card


@recorded("behaviour")
def test_an_opened_estimator_fits_as_it_did(release, name, then):
    opened = pickle.loads((release / f"{name}.pickle").read_bytes())
    if not hasattr(opened, "fit"):
        pytest.skip("a result is not fitted again")
    X, answers, y = record.patients()
    assert type(opened).__name__ in repr(opened)
    again = clone(opened).fit(answers if name == "likert" else X, y)
    assert again.result_.objective == pytest.approx(opened.result_.objective)
