import json
import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import slimpyomo as sp
from slimpyomo.cards.files import VERSION
from tests.cards.examples import EVERY_CUT, rows_for_every_cut

VERSION_1 = Path(__file__).parent / "formats" / "version-1.json"
FIELDS = json.loads(VERSION_1.read_bytes())
ROW = {"age": 63, "dose": 0.5, "ward": "3", 'a"; --': "o'neil", "<script>": "Current", "=1+1": 1, "visits": 2}
TOTAL = (1 + 2) - 1 + (2 - 1) + (4 - 3) + 5 + 1 - 2


@pytest.fixture
def path(tmp_path):
    return tmp_path / "card.json"


def test_a_saved_card_comes_back_the_same(path):
    card, rows = replace(EVERY_CUT, scale=1 / 3), rows_for_every_cut(200)
    card.save(path)
    loaded = sp.load(str(path))
    assert loaded == card
    assert str(loaded) == str(card)
    assert np.array_equal(loaded.predict_proba(rows), card.predict_proba(rows))


@pytest.mark.parametrize("old", sorted(VERSION_1.parent.glob("*.json")), ids=lambda path: path.stem)
def test_a_card_of_any_version_is_saved_in_the_current_one(old, path):
    sp.load(old).save(path)
    assert json.loads(path.read_bytes())["version"] == VERSION
    assert sp.load(path) == sp.load(old)
    assert str(sp.load(path)) == str(sp.load(old))


def test_a_file_of_version_1_still_loads():
    assert sp.load(VERSION_1) == EVERY_CUT


def test_a_likert_file_of_version_1_still_loads():
    card = sp.load(VERSION_1.with_name("version-1-likert.json"))
    assert card.total([["Often", 1], ["sometimes", 3], [None, 2]]).tolist() == [7, 1, 0]


def test_a_loaded_card_predicts_and_exports_without_a_solver():
    script = f"""
import sys, pandas, slimpyomo
from pathlib import Path
card = slimpyomo.load(sys.argv[1])
str(card), card.to_sql(), card.to_markdown(), card.to_latex()
heavy = {{"pyomo", "numba", "pyscipopt", "highspy", "gurobipy", "sklearn", "matplotlib"}}
print(card.total(pandas.DataFrame([{ROW!r}]))[0], sorted(heavy & set(sys.modules)))
"""
    run = subprocess.run([sys.executable, "-c", script, VERSION_1], capture_output=True, text=True, check=True)
    assert run.stdout == f"{TOTAL}.0 []\n"


def test_loading_runs_no_code(path, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    code = f"__import__('os').mkdir({str(tmp_path / 'ran')!r})"
    in_a_cut = FIELDS | {"cuts": {"age >= 40": {"column": "age", "test": code, "value": 1}}}
    texts = [json.dumps(fields).encode() for fields in (FIELDS | {"intercept": code}, in_a_cut)]
    for content in (pickle.dumps(MakesAFolder()), *texts):
        path.write_bytes(content)
        with pytest.raises(sp.InputError, match="damaged"):
            sp.load(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "damaged: it is not valid JSON"),
        (VERSION_1.read_bytes()[:400], "damaged: it is not valid JSON"),
        (b"[" * 200_000, "damaged"),
        (b"[1]", "not a slimpyomo card"),
        (json.dumps(FIELDS | {"version": 99}).encode(), "newer card format 99.*Upgrade"),
        (VERSION_1.read_bytes().replace(b'"intercept"', b'"scale": 2, "intercept"'), "damaged.*'scale' twice"),
    ],
    ids=["empty", "cut short", "nested", "other JSON", "newer", "twice"],
)
def test_other_files_get_a_clear_error(path, content, message):
    path.write_bytes(content)
    with pytest.raises(sp.InputError, match=message):
        sp.load(path)


@pytest.mark.parametrize("name", [name for name in FIELDS if name != "format"])
def test_every_field_is_needed_and_checked(path, name):
    without = {key: value for key, value in FIELDS.items() if key != name}
    text = 7 if name == "outcome" else "ab"  # any text is a valid outcome
    for fields in (without, *(without | {name: junk} for junk in (None, text, [[], {}], {"a": []}, float("nan")))):
        path.write_text(json.dumps(fields))
        with pytest.raises(sp.InputError, match=r"card\.json is damaged"):
            sp.load(path)


@pytest.mark.parametrize(
    "change",
    [
        {"points": {"a": 1.5}},
        {"points": {"a": 10**400}},
        {"points": {"a": 1e308}},
        {"points": {"a": -(2**60)}},
        {"scale": 0},
        {"scale": 1e308},
        {"intercept": -1e308},
        {"decision_total": 1e308},
        {"credit": {"base": 600, "odds": 50, "pdo": 1e308}},
        {"credit": []},
        {"strata": [["north", 1e308]]},
        {"strata": [[None, 1]]},
        {"strata": [["north", 1], ["north", 2]]},
        {"outcome": "\udc80"},
        {"bands": [FIELDS["bands"][0] | {"rows": 1e30}]},
        {"counts": {"age": {"is_whole": "no", "bands": {}}}},
        {"counts": {"age": {"is_whole": True, "bands": {"missing": [1e30, 0]}}}},
        *(
            {"cuts": {"pet": {"column": "pet", "test": "=", "value": "cat", name: ["cat", junk]}}}
            for name in ("known", "special", "order", "scale", "unit")
            for junk in (["dog"], {}, None)
        ),
        {"classes": [1, 1]},
        {"bands": [FIELDS["bands"][0] | {"positive_weight": 99}]},
        {"cuts": {"age >= 40": {"column": "age", "test": ">=", "value": "40"}}},
    ],
)
def test_impossible_values_are_damage(path, change):
    path.write_text(json.dumps(FIELDS | change))
    with pytest.raises(sp.InputError, match="damaged"):
        sp.load(path)


def test_bad_paths_are_named(tmp_path):
    with pytest.raises(sp.InputError, match=r"Cannot read .*absent"):
        sp.load(tmp_path / "absent")
    for path in (tmp_path / "absent" / "card.json", tmp_path):
        with pytest.raises(sp.InputError, match="Cannot write"):
            EVERY_CUT.save(path)


@pytest.mark.parametrize("classes", [(b"no", b"yes"), ((0, 1), (1, 0)), ("no", "\udc80")])
def test_a_failed_save_leaves_the_old_file(path, classes):
    EVERY_CUT.save(path)
    with pytest.raises(sp.InputError, match="label"):
        replace(EVERY_CUT, classes=classes).save(path)
    assert sp.load(path) == EVERY_CUT
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")
def test_saving_keeps_permissions_and_pipes(path, tmp_path):
    path.touch(0o600)
    EVERY_CUT.save(path)
    assert path.stat().st_mode & 0o777 == 0o600
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        EVERY_CUT.save(tmp_path / "pipe")
        assert reader.read() == path.read_bytes()


def test_a_file_of_version_3_opens_with_its_weights_and_units():
    card = sp.load(Path(__file__).parent / "formats" / "version-3.json")
    assert card.total({"debt": 0.5}).tolist() == [1]
    assert (card.cuts["debt >= 0.4"].unit, card.positive_is_a_guess) == ("%", True)
    assert (card.counts["debt"].weights, card.counts["debt"].event_weights) == ((110, 70, 0), (10, 50, 0))


def test_a_file_of_version_3_opens_with_its_offsets_gaps_and_credit_points():
    card = sp.load(Path(__file__).parent / "formats" / "version-3-bins.json")
    rows = {"income": [10, 90, None, -9], "debt": [0, 50, None, 0]}
    assert card.contributions(rows).to_dict("list") == {"income": [30, 0, 9, 0], "debt": [0, 12, 12, 0]}
    assert card.score(rows).tolist() == [507, 525, 516, 537]


def test_a_file_of_version_3_opens_with_its_reason_codes_and_cutoff():
    card = sp.load(Path(__file__).parent / "formats" / "version-3-reasons.json")
    reasons = card.reasons({"income": [10, None, 90], "debt": [0, 0, 50]}, top=1)
    assert reasons["reason_1"].tolist() == ["Income is low", "Income is not stated", "debt is 40 or more"]
    assert (reasons["code_1"].tolist(), card.cutoff) == (["R1", "R2", "R3"], 520)


def test_a_file_of_version_3_opens_with_its_competing_events():
    card = sp.load(Path(__file__).parent / "formats" / "version-3-competing.json")
    assert card.risk_by({"old": [0, 1]}, 5) == pytest.approx([0.27088, 0.56374], abs=1e-5)
    assert "The risks allow for 'died'" in str(card)
