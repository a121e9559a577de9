"""Cards and rows that are hard to export."""

from dataclasses import replace

import numpy as np
import pandas as pd

import slimpyomo as sp
from slimpyomo.cards.bands import Band
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.cuts import Cut

AWKWARD_NAMES = [
    "<script>",
    "</script><img src=x onerror=\"document.title='ran'\">",
    "=1+1",
    'a"; --',
    "it's {{ 7 * 7 }}",
    r"\input{x} 50% & #1 ~ ^_^",
    "$a$ or $\\frac$",
    "[link](x) | *b* `c` &amp;",
]

_POINTS = {
    Cut("age", ">=", 40, "zero"): 1,
    Cut("age", ">", 62.5, "zero"): 2,
    Cut("age", "missing"): 3,
    Cut("dose", "<", 0.3): -2,
    Cut("dose", "<=", 0.7): -1,
    Cut("ward", "=", 3, "zero", (1, 2, 3)): 2,
    Cut("ward", "!=", 1, "zero", (1, 2, 3)): -1,
    Cut('a"; --', "=", "O'Neil", "zero"): 4,
    Cut('a"; --', "!=", "Éteint [*]", "zero"): -3,
    Cut("<script>", "=", "current", "error", ("current", "never", "7")): 5,
    Cut("<script>", "=", "7", "error", ("current", "never", "7")): -4,
}

EVERY_CUT = Scorecard(
    {str(cut): points for cut, points in _POINTS.items()} | {"=1+1": 1, "visits": -1},
    -1.5,
    scale=0.25,
    classes=("isn't", "<b>is</b>"),
    columns=("age", "dose", "ward", 'a"; --', "<script>", "=1+1", "visits", "unused"),
    numeric=("visits",),
    cuts={str(cut): cut for cut in _POINTS},
    bands=(Band(-3, -3, 10, 10.0, 2.0), Band(0, 2.5, 8, 12.0, 6.0), Band(6, 6, 5, 5.0, 4.0)),
)


def rows_for_every_cut(count, seed=0):
    choices = {
        "age": [39.99, 40, 62.5, 63, None],
        "dose": [0.1 + 0.2, 0.3, np.nextafter(0.3, 0), 0.7, np.nextafter(0.7, 1), 5],
        "ward": ["1", " 2", "3.0", "3", "NA", "", None],
        'a"; --': ["O'Neil", "o'neil\t", "ÉTEINT [*]", "éteint [*]\xa0", "Éteint [x]", "other", " ? ", None],
        "<script>": ["current", "Current ", "CURRENT", "never", "7"],
        "=1+1": [True, False],
        "visits": [0, 1, 2.5, 7],
        "unused": ["x", None],
    }
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {name: [values[k] for k in random.integers(len(values), size=count)] for name, values in choices.items()}
    )


def card_of_kind(kind, names=("fever", "cough", "rash")):
    """Return a card of yes/no items with the points that its kind allows."""
    points, intercept = {
        "risk": ([k + 1 for k in range(len(names))], -2),
        "score": ([(-1) ** k * (k + 1) for k in range(len(names))], -1),
        "checklist": ([1] * len(names), -1),
        "any": ([1] * len(names), 0),
        "list": ([(-2) ** k for k in range(len(names))], 0),
    }[kind]
    bands = (Band(0, 0, 10, 10.0, 1.0), Band(1, 1, 8, 8.0, 6.0))
    card = Scorecard(dict(zip(names, points, strict=True)), intercept, kind=kind, classes=("no", "yes"))
    return replace(card, bands=bands)


GRADES, INCOME = ("low", "<mid", "High", "top"), {"special": (999, "refused"), "if_missing": "zero"}
_NEW_CUTS = [
    sp.Cut("grade", ">=", "High", order=GRADES, special=("unknown",)),
    sp.Cut("grade", "<", "<mid", order=GRADES, special=("unknown",)),
    sp.Cut("grade", "=", "unknown", special=("unknown",)),
    sp.Cut("income", ">=", 500, **INCOME),
    sp.Cut("income", "<", 100, **INCOME),
    sp.Cut("income", "=", 999, **INCOME),
    sp.Cut("income", "!=", "refused", **INCOME),
    sp.Cut("purpose", "in", ["repairs", "Car", "o'clock"], if_missing="zero"),
    sp.Cut("purpose", "not in", ["car", "tv"], if_missing="zero"),
    sp.Cut("ward", "in", [3, 12]),
    sp.Cut("rank", ">", 2, order=(3, 2, 1)),
]
NEW_CUTS = sp.Scorecard(
    {str(cut): 2**k for k, cut in enumerate(_NEW_CUTS)}, -900, scale=0.004, cuts={str(cut): cut for cut in _NEW_CUTS}
)


def rows_for_new_cuts(count):
    """Return raw rows, and their totals on `NEW_CUTS` as worked out from each value."""
    points = {
        "grade": {"low": 2, " LOW": 2, "<mid": 0, "high": 1, "top": 1, "Unknown": 4},
        "income": {"50": 16 + 64, "100": 64, "959": 8 + 64, "999": 32 + 64, "999.0": 32 + 64, "Refused": 0, None: 0},
        "purpose": {"car": 128, "REPAIRS": 128 + 256, "o'clock": 128 + 256, "tv": 0, "boat": 256, "NA": 0},
        "ward": {3: 512, 12: 512, 4: 0},
        "rank": {1: 1024, 2: 0, 3: 0},
    }
    random = np.random.default_rng(0)
    drawn = {
        name: [list(values)[k] for k in random.integers(len(values), size=count)] for name, values in points.items()
    }
    return pd.DataFrame(drawn), np.sum([[points[name][value] for value in drawn[name]] for name in points], axis=0)


def of_cuts(*cuts):
    """Return a card whose total shows which of these lines a row meets."""
    return sp.Scorecard({str(cut): 2**k for k, cut in enumerate(cuts)}, 0, cuts={str(cut): cut for cut in cuts})


def cards_with_reasons():
    """Cards with ties between columns, numbers, codes, new categories, and awkward wording. Each comes with rows."""
    coded = NEW_CUTS.with_reasons(
        {name: (f"R{k % 2}", f"<{name}> 'is' & low") for k, name in enumerate(NEW_CUTS.inputs)}
    )
    return {
        "every cut": (EVERY_CUT, rows_for_every_cut(300)),
        "codes": (coded.credit_scale(), rows_for_new_cuts(300)[0]),
    }


def assert_same_reasons(scored, card, rows):
    expected = card.reasons(rows).filter(regex="^(reason|code)_")
    found = scored[[f"card_{name}" for name in expected]].astype(object)
    assert found.where(found.notna(), "").map(str).to_numpy().tolist() == expected.fillna("").to_numpy().tolist()
    assert expected["reason_2"].nunique() > 2
