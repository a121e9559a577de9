from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pyomo.environ as pyo
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

import slimpyomo as sp
from slimpyomo import evaluation as ev
from tests.cards.examples import AWKWARD_NAMES, card_of_kind
from tests.evaluation.examples import TRUE_CARD, clinic, small_estimator

X, y = clinic(300)
WEIGHTS = np.arange(300) % 3
SCORED = ev.evaluate(TRUE_CARD, X, y, sample_weight=WEIGHTS)
POSITIVE, RISK = np.asarray(y == "yes"), TRUE_CARD.predict_proba(X)[:, 1]


def drawn(plot, source, **options):
    ax = Figure(layout="constrained").subplots()
    assert plot(source, ax, **options) is ax
    ax.figure.draw_without_rendering()
    return ax


def line(ax, label):
    (found,) = (line for line in ax.lines if line.get_label().startswith(label))
    return np.array(found.get_xydata())


def test_the_card_plot_shows_names_as_text():
    card = replace(card_of_kind("score", AWKWARD_NAMES), classes=("no", r"$\frac$"))
    ax = drawn(ev.plot_card, card)  # drawing fails if either is taken for mathematics
    names = ["".join(label.get_text().split()) for label in ax.get_yticklabels()]
    assert dict(zip(names, (bar.get_width() for bar in ax.patches), strict=True)) == {
        "".join(name.split()): points for name, points in card.points.items()
    }


def test_the_roc_curve_matches_scikit_learn():
    expected = roc_curve(POSITIVE, RISK, sample_weight=WEIGHTS, drop_intermediate=False)[:2]
    assert line(drawn(ev.plot_roc, SCORED), "AUC")[::-1] == pytest.approx(np.transpose(expected))


def test_reliability_shows_the_observed_rate_at_each_risk():
    expected = [(risk, np.average(POSITIVE[risk == RISK], weights=WEIGHTS[risk == RISK])) for risk in np.unique(RISK)]
    assert drawn(ev.plot_reliability, SCORED).containers[0][0].get_xydata() == pytest.approx(np.array(expected))


@pytest.mark.parametrize("kind", ["risk", "score"])
def test_the_decision_curve_is_net_benefit(kind):
    ax = drawn(ev.plot_decision_curve, ev.evaluate(replace(TRUE_CARD, kind=kind), X, y, sample_weight=WEIGHTS))
    for (threshold, benefit), (_, of_all) in zip(line(ax, "Card"), line(ax, "Flag all"), strict=True):
        gain = np.where(POSITIVE, 1, -threshold / (1 - threshold))
        flagged = threshold <= RISK if kind == "risk" else RISK > 0.5
        assert [benefit, of_all] == pytest.approx(np.average([gain * flagged, gain], axis=1, weights=WEIGHTS))


def test_paths_are_drawn_with_their_unproved_cards_marked():
    path = ev.size_path(small_estimator(), X, y, [1, 2], cv=2).assign(status=["optimal", "time_limit"])
    ax = drawn(ev.plot_size_path, path, measure="brier")
    assert line(ax, "Held out").tolist() == path[["max_size", "held_out_brier"]].to_numpy().tolist()
    assert line(ax, "Not proved").tolist() == [[2, path["brier"][1]]]
    points = zip(1 - path["specificity"], path["sensitivity"], strict=True)
    assert line(drawn(ev.plot_roc, path), "Training").tolist() == sorted(map(list, points))


def test_the_bounds_end_at_the_certificate():
    fitted = small_estimator().fit(X, y)
    ax = drawn(ev.plot_bounds, fitted)
    assert line(ax, "Best card")[-1, 1] == pytest.approx(fitted.result_.objective)
    assert line(ax, "Lower bound")[-1, 1] == pytest.approx(fitted.result_.lower_bound)


def test_the_bounds_of_an_own_loss_are_drawn():
    model = pyo.ConcreteModel()
    model.w, model.loss = pyo.Var(within=pyo.Integers, bounds=(-9, 9)), pyo.Var()
    model.objective = pyo.Objective(expr=model.loss)
    result = sp.lcpa(model, loss=model.loss, variables=[model.w], oracle=lambda w: ((w[0] - 2.3) ** 2, 2 * (w - 2.3)))
    assert line(drawn(ev.plot_bounds, result), "Best card")[-1, 1] == pytest.approx(0.09)


def test_without_axes_a_plot_opens_its_own_figure():
    plt.switch_backend("agg")
    first, second = ev.plot_card(sp.Scorecard({}, 0)), ev.plot_roc(SCORED)
    assert first.figure is not second.figure is plt.gcf()
    plt.close("all")


@pytest.mark.parametrize(
    ("plot", "source", "message"),
    [
        (ev.plot_reliability, ev.evaluate(replace(TRUE_CARD, kind="score"), X, y), "needs a risk score"),
        (ev.plot_roc, TRUE_CARD, "Pass evaluate"),
        (ev.plot_roc, X, "weight_path"),
        (ev.plot_size_path, SCORED, "size_path"),
        (ev.plot_bounds, TRUE_CARD, "no record of a solve"),
    ],
)
def test_the_wrong_thing_to_draw_is_named(plot, source, message):
    with pytest.raises(sp.InputError, match=message):
        plot(source)
