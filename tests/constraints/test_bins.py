import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import slimpyomo as sp
from slimpyomo import constraints as c
from slimpyomo.models import riskslim_mip, slim_binary_ip
from tests.oracles.bins import bins_in, has_shape

VALUES = range(-1, 2)
RIDGE = 0.5
COLUMNS = {  # the values, and the lines of the first column
    "numbers": (np.arange(8.0), [1, 2, 4, 7]),
    "grades": (pd.Categorical(list("VWXYZ"), list("ZYXWV"), ordered=True), list("YXWV")),
    "text": (np.array(list("abcde"), object), ["a", "b", ["b", "c"], "d"]),
}
RULES = {
    "share": (c.MinBinShare(0.22), lambda points, shares: shares.min() >= 0.22),
    "bins": (c.MaxBins(2), lambda points, shares: len(points) <= 2),
    "three bins": (c.MaxBins(3, "x"), lambda points, shares: len(points) <= 3),
    **{
        shape: (c.Shape("x", shape), lambda points, shares, shape=shape: has_shape(points, shape))
        for shape in ("increasing", "decreasing", "monotone", "valley", "peak")
    },
}
CASES = [(kind, rule) for kind in COLUMNS for rule in RULES if kind != "text" or rule in list(RULES)[:3]]


def table(kind, seed):
    """The effect zigzags, so that every rule binds."""
    random, (values, cuts) = np.random.default_rng(seed), COLUMNS[kind]
    place = random.choice(len(values), 300, p=random.dirichlet(np.full(len(values), 6)))
    X = pd.DataFrame({"x": values[place], "flag": random.integers(0, 2, 300)})
    y = random.random(300) < expit(random.normal(0, 0.6, 8)[place] + (1.6 * (place % 2) - 0.8) + X["flag"] - 0.5)
    X.loc[random.random(300) < 0.12, "x"] = np.nan
    return X, y.to_numpy(), random.integers(1, 4, 300) * random.choice([1, 0.37]), sp.Binarizer(cuts={"x": cuts})


def objectives(cards, lines, y, weights, scale):
    """Return the penalized loss of each card, at its best intercept, and at its best scale if that is free."""
    rows, place = np.unique(np.asarray(lines, float), axis=0, return_inverse=True)
    events, sizes = np.bincount(place.ravel(), weights * y), np.bincount(place.ravel(), weights)
    totals, ridges = cards @ rows.T, RIDGE * (cards**2).sum(axis=1)

    def at(slope, shift):
        z = slope[:, None] * totals + shift[:, None]
        return (np.logaddexp(0, z) @ sizes - z @ events + ridges * slope**2 / 2) / weights.sum()

    ones = np.ones(len(cards))
    if scale != "free":
        return np.min([at(scale * ones, scale * intercept * ones) for intercept in range(-6, 7)], axis=0)
    slope, shift = 0 * ones, 0 * ones
    for _ in range(300):  # each step is least for a quadratic that lies above the loss
        residuals = sizes * expit(slope[:, None] * totals + shift[:, None]) - events
        centred = totals - (means := totals @ sizes / sizes.sum())[:, None]
        step = ((residuals * centred).sum(axis=1) + ridges * slope) / (centred**2 @ sizes / 4 + ridges + 1e-12)
        step = np.minimum(step, slope)
        slope, shift = slope - step, shift + step * means - 4 * residuals.sum(axis=1) / sizes.sum()
    return at(slope, shift)


def best_by_trying_all(X, y, weights, binarizer, allows, scale):
    """Return the least objective under the rule, and without it."""
    lines, distinct = binarizer.transform(X), ~X["x"].duplicated()
    cards = np.array(list(itertools.product(VALUES, repeat=lines.shape[1])), float)
    values = objectives(cards, lines, y, weights, scale)
    in_x = np.array([binarizer.sources_[line] == "x" for line in lines])
    shares = pd.Series(weights).groupby(X["x"].astype(object).fillna("gap")).transform("sum")[distinct] / weights.sum()
    given = (cards * in_x) @ lines[distinct].to_numpy().T
    allowed = (k for k in np.argsort(values) if allows(*bins_in(X["x"][distinct], given[k], shares.to_numpy())))
    return values[next(allowed)], values.min()


@pytest.mark.wide
@pytest.mark.parametrize("scale", [1.0, "free"])
@pytest.mark.parametrize(("kind", "rule"), CASES)
def test_a_block_on_bins_equals_brute_force(kind, rule, scale):
    """On a raw table and on its lines. Tables are drawn until the rule has cost something."""
    block, allows = RULES[rule]
    terms = {"points": (-1, 1), "ridge": RIDGE, "scale": scale, "c0": 0, "constraints": [block]}
    for seed in range(30):
        X, y, weights, plain = table(kind, [seed, CASES.index((kind, rule))])
        score = sp.RiskSLIMClassifier(None, binarizer=plain, **terms).fit(X, y, weights)
        on_lines = sp.Dataset(plain.fit_transform(X, y), y, sample_weight=weights, sources=plain.sources_)
        for result, fitted in ((score.result_, score.binarizer_), (sp.solve(riskslim_mip(on_lines, **terms)), plain)):
            best, unruled = best_by_trying_all(X, y, weights, fitted, allows, scale)
            assert result.status == "optimal"
            assert result.objective == pytest.approx(best, abs=2e-6)
        if best > unruled + 1e-5:
            return
    pytest.fail("The rule never cost anything.")


@pytest.mark.parametrize("scale", [1.0, "free"])
def test_min_sources_equals_brute_force(scale):
    X, y, weights, _ = table("numbers", 0)
    lines = pd.DataFrame(
        {"flag": X["flag"], "a": np.arange(300) % 2, "a2": np.arange(300) % 3 // 2, "b": X["x"].isna()}
    )
    data = sp.Dataset(lines, y, sample_weight=weights, sources={"a2": "a"})
    terms = {"points": (-1, 1), "ridge": RIDGE, "scale": scale, "c0": 0}
    cards = np.array([p for p in itertools.product(VALUES, repeat=4) if p[0] and any(p[1:3]) and p[3]], float)
    best = objectives(cards, lines, y, weights, scale).min()
    result = sp.solve(riskslim_mip(data, constraints=[c.MinSources(3)], **terms))
    assert result.objective == pytest.approx(best, abs=2e-6)
    assert sp.solve(riskslim_mip(data, **terms)).objective < best - 1e-5


def test_the_blocks_hold_on_a_score_of_fewest_errors():
    X, y, weights, binarizer = table("numbers", 3)
    data = sp.Dataset(binarizer.fit_transform(X), y, sample_weight=weights, sources=binarizer.sources_)
    card = sp.solve(slim_binary_ip(data, constraints=[c.MinBinShare(0.2), c.Shape("x", "valley")])).scorecard
    given = binarizer.transform(X).astype(int).mul(pd.Series(card.points)).filter(like="x ").sum(axis=1)
    points, sizes = bins_in(X["x"], given, weights)
    assert has_shape(points, "valley")
    assert len(sizes) > 1
    assert sizes.min() >= 0.2 * weights.sum()


def test_a_modeler_reads_each_bin_with_its_share_and_points():
    X, y, _, binarizer = table("numbers", 0)
    seen = []
    model = sp.RiskSLIMClassifier(binarizer=binarizer, constraints=[lambda b: seen.append(sp.column_bins(b, "x"))])
    result = sp.solve(model.build_model(X, y))
    values, others, is_ordered = seen[-1]
    shares = pd.cut(X["x"], [-1, 0, 1, 3, 6, 9]).value_counts(sort=False) / len(X)
    assert is_ordered
    assert [one.share for one in values] == pytest.approx(shares.tolist())
    assert [(one.kind, one.share) for one in others] == [("missing", pytest.approx(X["x"].isna().mean()))]
    expected = result.scorecard.contributions(pd.DataFrame({"x": [0, 1, 2, 4, 7], "flag": 0}))["x"]
    assert [one.points() if one.lines else 0 for one in values] == expected.tolist()


@pytest.mark.parametrize(
    ("block", "message"),
    [
        (lambda: c.MinBinShare(0.6), "more than half"),
        (lambda: c.MaxBins(1), "at least 2"),
        (lambda: c.Shape("x", "wavy"), "Choose from"),
        (lambda: c.Shape("x", "valley"), "no order"),
        (lambda: c.Shape("y", "valley"), "No column"),
        (lambda: c.Shape("x = a", "valley"), "is a line"),
        (lambda: c.MinSources(3), "only 2 give a line"),
    ],
)
def test_an_impossible_rule_is_refused(block, message):
    X, y, _, binarizer = table("text", 0)
    with pytest.raises(sp.InputError, match=message):
        sp.RiskSLIMClassifier(binarizer=binarizer, constraints=[block()]).fit(X, y)


def test_a_number_as_it_stands_has_no_bins():
    data = sp.Dataset(pd.DataFrame({"age": [30, 40, 50, 60]}), [0, 1, 0, 1])
    with pytest.raises(sp.InputError, match="has no bins"):
        riskslim_mip(data, constraints=[c.MinBinShare(0.1)])
