"""What a card prints, `published_card` reads back."""

import numpy as np
import pandas as pd
import pytest

import slimpyomo as sp
from slimpyomo.data.line_names import in_words
from slimpyomo.evaluation import published_card

ORDERED, SPECIAL = {"stage": ["I", "II a", "<III", "IV"]}, {"income (k)": [999]}


def table(random):
    choices = {
        "age": np.arange(20, 90),
        "dose in mg": random.normal(size=50) * 10.0 ** random.integers(-7, 9),
        "size": ["<=20", "20-50", ">50", "\u2265 80"],
        "ward": ["3", "3b", "12.10", "=x", "is missing"],
        "home": ["rent", "own", "not in", "O'Neil", "a < b", None],
        "stage": ORDERED["stage"],
        "income (k)": [-1.5, 0, 2, 30, 999, None],
        "insured": [0, 1],
    }
    rows = pd.DataFrame(
        {name: [values[k] for k in random.integers(len(values), size=400)] for name, values in choices.items()}
    )
    return rows, random.random(400) < 0.4


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(12))
def test_a_cards_lines_and_bands_read_back_to_it(seed):
    random = np.random.default_rng(seed)
    rows, labels = table(random)
    offered = (
        sp.Binarizer(ordered=ORDERED, special=SPECIAL, group_categories=True, complements=True).fit(rows, labels).cuts_
    )
    cuts = {name: cut for name, cut in offered.items() if random.random() < 0.4}
    card = sp.Scorecard({name: int(random.integers(1, 99)) for name in cuts}, -3, cuts=cuts)
    card = card._counted_by_column(_with_raw(rows, labels))
    declared = {
        option: {name: values for name, values in given.items() if name in card.inputs}
        for option, given in {"ordered": ORDERED, "special": SPECIAL}.items()
    }
    for lines in (card.points, {in_words(name, cuts): points for name, points in card.points.items()}):
        read = published_card(lines, intercept=-3, missing="zero", **declared)
        assert read.points == card.points
        assert read.total(rows).tolist() == card.total(rows).tolist()
    bands, column = {}, None
    for item, value, points, *_ in card.sections()[1].rows:
        bands.setdefault(column := item or column, {})[value] = int(points)
    read = published_card(bands, intercept=-3, ordered=declared["ordered"])
    assert read.total(rows).tolist() == card.total(rows).tolist()


def _with_raw(rows, labels):
    data = sp.Dataset(np.zeros((len(rows), 1)), labels)
    data.raw = rows
    return data


def test_a_range_is_one_line_as_it_was_given(tmp_path):
    lines = {"1 <= nodes <= 3": 1, "nodes >= 4": 2, "size = >50": 2}
    card, rows = published_card(lines, above=1), pd.DataFrame({"nodes": [0, 1, 3, 3.5, 4], "size": ">50"})
    assert card.points == lines
    assert card.sections()[1].rows == [["1 <= nodes <= 3", "+1"], ["nodes >= 4", "+2"], ['size is ">50"', "+2"]]
    assert card.total(rows).tolist() == [2, 3, 3, 2, 4]
    card.save(tmp_path / "card.json")
    assert sp.load(tmp_path / "card.json") == card


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ({"age": {"under 50": 0, "40 or more": 1}}, "overlap"),
        ({"stage >= II": 1}, "ordered="),
        ({"age => 50": 1}, "Cannot read"),
    ],
)
def test_what_cannot_be_read_is_named(points, message):
    with pytest.raises(sp.InputError, match=message):
        published_card(points, above=0)
