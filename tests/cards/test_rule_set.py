import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import slimpyomo as sp
from slimpyomo.cards.rule_set import fitted_rule_set
from tests.cards.examples import AWKWARD_NAMES, EVERY_CUT, rows_for_every_cut

SAVED = Path(__file__).parent / "formats" / "version-1-rules.json"
ROWS = rows_for_every_cut(400)
LINES = pd.DataFrame({name: cut(ROWS[cut.column]) for name, cut in EVERY_CUT.cuts.items()} | {"=1+1": ROWS["=1+1"]})


def random_rules(seed):
    random = np.random.default_rng(seed)
    names = list(LINES)[: random.choice([3, 5, 7, 12])]
    return [
        [(names[j], bool(random.random() < 0.7)) for j in random.integers(len(names), size=random.integers(1, 4))]
        for _ in range(random.integers(1, 5))
    ]


def by_hand(rules, kind):
    outer, inner = (any, all) if kind == "dnf" else (all, any)
    return [
        outer(inner(row[name] == holds for name, holds in rule) for rule in rules) for row in LINES.to_dict("records")
    ]


def over_cuts(rules, kind="dnf", if_missing="error"):
    """Return the card of rules whose conditions are written as "column test number"."""
    names = [condition if isinstance(condition, str) else condition[0] for rule in rules for condition in rule]
    cuts = {name: sp.Cut(*name.split()[:2], float(name.split()[2]), if_missing) for name in names}
    return sp.RuleSet(rules, kind=kind, cuts=cuts)


def clinic(kind="dnf"):
    raw = pd.DataFrame({"age": [20, 45, 50, 55, 70, 70, 30], "sex": list("FFMMMMF")})
    cuts = {str(cut): cut for cut in (sp.Cut("age", ">=", 40), sp.Cut("age", "<", 60), sp.Cut("sex", "=", "F"))}
    lines = pd.DataFrame({name: cut(raw[cut.column]) for name, cut in cuts.items()})
    y = pd.Series(["no", "yes", "yes", "no", "no", "no", "yes"], name="ill")
    data = sp.Dataset(lines, y, sample_weight=[1, 1, 4, 1, 1, 2, 0])
    rules = [["sex = F"], ["age >= 40", "age < 60"]] if kind == "dnf" else [["sex = F", "age < 60"], ["age >= 40"]]
    return fitted_rule_set(data, rules, kind=kind, cuts=cuts, columns=raw.columns)


@pytest.mark.parametrize("kind", sp.RuleSet.KINDS)
def test_merging_changes_no_prediction(kind):
    saved = 0
    for rules in map(random_rules, range(60)):
        card = sp.RuleSet(rules, kind=kind, cuts=EVERY_CUT.cuts)
        assert card.predict(ROWS).tolist() == by_hand(rules, kind), rules
        saved += sum(1 + len(set(rule)) for rule in rules) - card.complexity
    assert saved > 60


@pytest.mark.parametrize(
    ("kind", "rules", "read"),
    [
        ("dnf", [["age >= 30", "age >= 40"]], ["age >= 40"]),
        ("cnf", [["age >= 30", "age >= 40"]], ["age >= 30"]),
        ("dnf", [["age < 60", "bmi > 1.5", "age >= 40", "age < 70"]], ["bmi > 1.5 AND 40 <= age < 60"]),
        ("dnf", [["age > 40", ("age > 60", False)]], ["40 < age <= 60"]),
        ("cnf", [["age < 40", "age >= 60"]], ["age < 40 OR age >= 60"]),
        ("dnf", [["age >= 40", "bmi > 30"], ["age >= 30"], ["age >= 30"]], ["age >= 30"]),
        ("dnf", [["age >= 40", "age < 30"], ["ward = 2", "ward != 3"]], ["ward = 2"]),
    ],
)
def test_rules_read_without_repetition(kind, rules, read):
    assert over_cuts(rules, kind).rule_table()["rule"].tolist() == read


def test_a_negation_that_a_missing_value_meets_is_not_turned_round():
    card = over_cuts([[("age < 40", False), ("age >= 60", False)]], if_missing="zero")
    assert card.rule_table()["rule"].tolist() == ["NOT (age < 40) AND NOT (age >= 60)"]
    assert card.predict(pd.DataFrame({"age": [None, 30, 50]})).tolist() == [1, 0, 1]


def test_coverage_and_precision_are_weighted():
    assert clinic().rule_table().values.tolist() == [["40 <= age < 60", 3, 0.6, 5 / 6], ["sex = F", 2, 0.2, 0.5]]
    assert clinic("cnf").rule_table().values.tolist() == [["sex = F OR age < 60", 2, 0.3, 1], ["age >= 40", 1, 0.1, 1]]
    printed = " ".join(str(clinic()).split())
    assert "IF 40 <= age < 60 3 60.0% 83.3% OR sex = F 2 20.0% 50.0% Complexity 5" in printed


@pytest.mark.parametrize(
    ("kind", "rules", "label"), [("dnf", [], 0), ("dnf", [[]], 1), ("cnf", [], 1), ("cnf", [[]], 0)]
)
def test_constant_rule_sets(kind, rules, label, score_in_sql):
    card, rows = sp.RuleSet(rules, kind=kind), pd.DataFrame({"a": [0, 1]})
    assert card.predict(rows).tolist() == score_in_sql(card, rows)["card_prediction"].tolist() == [label] * 2
    assert str(card).endswith(f"Always predict {label}.")


@pytest.mark.parametrize("kind", sp.RuleSet.KINDS)
def test_sql_agrees(kind, score_in_sql):
    for rules in map(random_rules, range(8)):
        scored = score_in_sql(sp.RuleSet(rules, kind=kind, cuts=EVERY_CUT.cuts), ROWS)
        assert scored["card_prediction"].tolist() == by_hand(rules, kind)


def test_a_value_other_than_0_or_1_is_refused_here_and_in_sql(score_in_sql):
    card, rows = sp.RuleSet([["a"], ["b"]]), pd.DataFrame({"a": [1, 1, 1], "b": [0, 2, None]})
    with pytest.raises(sp.InputError, match="'b' needs 0 or 1, but row 1 has 2"):
        card.predict(rows[:2])
    assert score_in_sql(card, rows)["card_prediction"].isna().tolist() == [False, True, True]


def test_reasons_are_the_rules_that_decide():
    rows = pd.DataFrame({"age": [45, 70, 20], "sex": ["f", "M", "F"]})
    assert clinic().reasons(rows, top=2).fillna("").values.tolist() == [
        ["40 <= age < 60", "sex = F"],
        ["", ""],
        ["sex = F", ""],
    ]
    assert clinic("cnf").reasons(rows, top=1)["reason_1"].fillna("").tolist() == [
        "",
        "not (sex = F OR age < 60)",
        "not (age >= 40)",
    ]


def test_a_long_rule_breaks_between_its_conditions():
    names = [f"the sign number {k}" for k in range(6)]
    printed = str(sp.RuleSet([names])).splitlines()
    assert max(map(len, printed)) < 72
    assert [sum(name in line for line in printed) for name in names] == [1] * 6


def test_names_stay_text():
    card = sp.RuleSet([AWKWARD_NAMES])
    assert "<script" not in card._repr_html_() + card.to_markdown()
    assert r"\input" not in card.to_latex()


@pytest.mark.parametrize("rules", ["ab", ["a", "b"], [[1]], [[("a", "b")]], {"a": 1}])
def test_malformed_rules_are_explained(rules):
    with pytest.raises(sp.InputError, match="such as"):
        sp.RuleSet(rules)


def test_saved_rule_sets_load(tmp_path):
    clinic("cnf").save(tmp_path / "card.json")
    assert sp.load(tmp_path / "card.json") == clinic("cnf")
    assert sp.load(SAVED) == clinic()
    assert sp.load(SAVED).predict([[59, "M"], [60, "M"], [60, "f"]]).tolist() == ["yes", "no", "yes"]


@pytest.mark.parametrize("name", ["rules", "coverage", "kind", "cuts", "bands"])
def test_every_field_is_needed_and_checked(tmp_path, name):
    without = {key: value for key, value in json.loads(SAVED.read_bytes()).items() if key != name}
    for fields in (without, *(without | {name: junk} for junk in (None, "ab", [[], {}], {"a": []}, float("nan")))):
        (tmp_path / "card.json").write_text(json.dumps(fields))
        with pytest.raises(sp.InputError, match="damaged"):
            sp.load(tmp_path / "card.json")
