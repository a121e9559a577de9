"""Redo Tables 3.3 and 6.3 of Ustun (2017) on the public sets, and print them beside the published figures.

    python benchmarks/thesis.py FOLDER [--tables 6.3] [--sets mammo adult]

Table 3.3: SLIM and the lasso, each held to the size that the thesis reports, where it chose sizes by test error.
"Rounded" is the lasso at SLIM's size, stretched to 10 points and rounded. The thesis says that it balanced the
classes of adult and haberman, but its adult figures look unbalanced, so adult is run both ways.
Table 6.3: five features and points within 5. The baselines choose their penalty by nested cross-validation.
CAL is a root mean square. "Absolute" is the mean absolute difference, which is what the thesis's figures match.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from cases import processed
from folds import on_each, option_parser, percent, print_header, print_row, stratified, threads_a_fit
from sklearn.utils.class_weight import compute_sample_weight

import slimpyomo as sp
from slimpyomo.constraints import MaxSize
from slimpyomo.evaluation import evaluate, round_logistic, rounding_baselines
from slimpyomo.models import riskslim_mip, slim_binary_ip, slim_ip

# Test error, training error and size: of SLIM, then of the lasso.
TABLE_3_3 = {
    "bankruptcy": ((0.8, 0.0, 3), (0.0, 0.0, 3)),
    "haberman": ((29.2, 29.7, 3), (42.5, 40.6, 2)),
    "breastcancer": ((3.4, 3.2, 2), (3.4, 2.9, 9)),
    "heart": ((16.5, 14.9, 3), (15.2, 14.0, 12)),
    "mammo": ((19.5, 18.3, 9), (19.0, 19.3, 13)),
    "mushroom": ((0.0, 0.0, 7), (0.0, 0.0, 21)),
    "spambase": ((6.3, 5.7, 34), (10.0, 9.5, 28)),
    "adult": ((17.4, 17.5, 18), (17.3, 17.2, 14)),
}
BALANCED = {"haberman": [True], "adult": [False, True]}

METHODS = [
    "logistic",
    "naive",
    "rescaled",
    "sequential",
    "naive+polish",
    "rescaled+polish",
    "sequential+polish",
    "RiskSLIM",
]
# Test CAL, test AUC and training loss, each by method; then RiskSLIM's gap.
TABLE_6_3 = {
    "mammo": (
        (7.3, 8.1, 15.3, 8.1, 7.4, 7.2, 7.4, 5.0),
        (0.845, 0.845, 0.845, 0.845, 0.845, 0.836, 0.845, 0.843),
        (0.482, 0.480, 0.624, 0.480, 0.480, 0.496, 0.480, 0.469),
        0.0,
    ),
    "adult": (
        (5.5, 4.3, 9.1, 4.3, 4.2, 6.3, 4.2, 2.6),
        (0.817, 0.830, 0.830, 0.830, 0.832, 0.832, 0.832, 0.854),
        (0.451, 0.417, 0.484, 0.417, 0.417, 0.458, 0.417, 0.385),
        9.7,
    ),
    "bank": (
        (2.2, 1.4, 9.5, 1.4, 1.3, 7.2, 1.3, 1.3),
        (0.725, 0.759, 0.759, 0.759, 0.760, 0.749, 0.760, 0.760),
        (0.339, 0.289, 0.953, 0.289, 0.289, 0.333, 0.289, 0.289),
        3.5,
    ),
    "mushroom": (
        (20.9, 12.3, 6.5, 12.3, 5.4, 3.1, 5.4, 1.8),
        (0.976, 0.973, 0.977, 0.973, 0.978, 0.980, 0.978, 0.989),
        (0.362, 0.200, 0.162, 0.200, 0.144, 0.139, 0.144, 0.069),
        0.0,
    ),
    "spambase": (
        (10.5, 24.2, 23.6, 24.2, 17.9, 10.3, 17.9, 11.7),
        (0.823, 0.908, 0.862, 0.908, 0.908, 0.913, 0.908, 0.928),
        (0.553, 0.472, 5.670, 0.472, 0.402, 0.381, 0.402, 0.349),
        27.8,
    ),
}


def rows_of(data: sp.Dataset, rows: np.ndarray, balanced: bool = False) -> sp.Dataset:
    y = data.y[rows]
    weights = compute_sample_weight("balanced", y) if balanced else None
    return sp.Dataset(data.frame().iloc[rows], y, sample_weight=weights)


def solved(model: object, options: argparse.Namespace) -> sp.Result:
    return sp.solve(model, time_limit=options.time_limit, n_jobs=threads_a_fit(options), verbose=False)


def error(card: sp.Scorecard, data: sp.Dataset) -> float:
    return np.average(card.predict(data.frame()) != data.y, weights=data.sample_weight)


def score_fold(
    data: sp.Dataset, sizes: list[int], balanced: bool, options: argparse.Namespace, train: np.ndarray, test: np.ndarray
) -> list[dict]:
    seen, unseen = rows_of(data, train, balanced), rows_of(data, test, balanced)
    factory = slim_binary_ip if (data.merged.X % 1 == 0).all() else slim_ip
    terms = {"positive_weight": "balanced" if balanced else 1.0, "constraints": [MaxSize(sizes[0])]}
    result = solved(factory(rows_of(data, train), points=(-10, 10), intercept=(-100, 100), **terms), options)
    cards = {"SLIM": result.scorecard}
    if not options.no_baselines:
        lasso = partial(rounding_baselines, seen, max_points=10, cv=None, l1_ratios=[1], penalties=options.penalties)
        small = lasso(max_size=sizes[0])["logistic"]
        rounded = round_logistic(seen, small.points, small.intercept, rounding="rescaled", max_points=10)
        cards |= {"lasso": lasso(max_size=sizes[1])["logistic"], "rounded": rounded}
    return [
        {"method": method, "test": error(card, unseen), "train": error(card, seen), "size": len(card.points)}
        | {"proved": result.status == "optimal"}
        for method, card in cards.items()
    ]


def table_3_3(options: argparse.Namespace) -> None:
    count = options.folds or 10
    print_header(
        f"Table 3.3: {count} folds, {options.time_limit:g} s a fit. Errors are in percent, ± their standard deviation.",
        ["Set", "Method"],
        ["Test error", "Thesis", "Training error", "Thesis", "Mean size", "Thesis", "Folds proved"],
    )
    for name in (name for name in TABLE_3_3 if name in options.sets):
        data, published = processed(name, options.folder), dict(zip(("SLIM", "lasso"), TABLE_3_3[name], strict=True))
        for balanced in BALANCED.get(name, [False]):
            fit = partial(score_fold, data, [size for *_, size in TABLE_3_3[name]], balanced, options)
            lines = pd.DataFrame(
                [line for fold in on_each(fit, stratified(data.y, count), options.jobs) for line in fold]
            )
            for method, folds in lines.groupby("method", sort=False):
                test, train, size = published.get(method, ("", "", ""))
                errors = percent(folds["test"]), test, percent(folds["train"]), train
                proved = f"{folds['proved'].sum()} of {count}" if method == "SLIM" else ""
                title = f"{name}, balanced" if balanced else name
                print_row(title, method, *errors, f"{folds['size'].mean():.1f}", size, proved)


def risk_fold(data: sp.Dataset, options: argparse.Namespace, train: np.ndarray, test: np.ndarray) -> pd.DataFrame:
    seen, unseen = rows_of(data, train), rows_of(data, test)
    result = solved(riskslim_mip(seen, points=(-5, 5), intercept=(-100, 100), constraints=[MaxSize(5)]), options)
    pool = {"l1_ratios": np.linspace(0, 1, options.ratios), "penalties": options.penalties}
    cards = ({} if options.no_baselines else rounding_baselines(seen, **pool)) | {"RiskSLIM": result.scorecard}
    lines = {}
    for method, card in cards.items():
        evaluation = evaluate(card, unseen.frame(), unseen.y)
        loss = np.logaddexp(0, np.where(unseen.y, -1, 1) * evaluation.predictions["margin"]).mean()
        rows = evaluation.predictions
        absolute = (rows.groupby("total")["positive"].transform("mean") - rows["risk"]).abs().mean()
        figures = {"absolute": absolute, "loss": loss, "size": len(card.points), "gap": result.gap}
        lines[method] = dict(evaluation.metrics()["estimate"], **figures)
    return pd.DataFrame.from_dict(lines, orient="index")


def table_6_3(options: argparse.Namespace) -> None:
    count = options.folds or 5
    print_header(
        f"Table 6.3: {count} folds, {options.time_limit:g} s a fit, {options.ratios} x {options.penalties} "
        "regressions. CAL and gaps are in percent. Loss, size and gap are of a fit on all rows.",
        ["Set", "Method"],
        ["Test CAL", "Absolute", "Thesis", "Test AUC", "Thesis", "Loss", "Thesis", "Size", "Gap", "Thesis"],
    )
    for name in (name for name in TABLE_6_3 if name in options.sets):
        data, (*figures, thesis_gap) = processed(name, options.folder), TABLE_6_3[name]
        folds = [(np.arange(len(data)),) * 2, *stratified(data.y, count)]
        whole, *by_fold = on_each(partial(risk_fold, data, options), folds, options.jobs)
        held_out = pd.concat(by_fold).groupby(level=0).mean()
        for method, cal, auc, loss in zip(METHODS, *figures, strict=True):
            if method in whole.index:
                test, final = held_out.loc[method], whole.loc[method]
                gaps = (f"{100 * final['gap']:.1f}", thesis_gap) if method == "RiskSLIM" else ("", "")
                thousandths = (f"{value:.3f}" for value in (test["auc"], auc, final["loss"], loss))
                percents = (f"{100 * test[measure]:.1f}" for measure in ("cal", "absolute"))
                print_row(name, method, *percents, cal, *thousandths, int(final["size"]), *gaps)


def main() -> None:
    tables = {"3.3": table_3_3, "6.3": table_6_3}
    parser = option_parser(__doc__, TABLE_3_3 | TABLE_6_3, "10 for Table 3.3 and 5 for Table 6.3, as in the thesis")
    parser.add_argument("--tables", nargs="+", choices=list(tables), default=list(tables))
    parser.add_argument("--ratios", type=int, default=3, help="L1 ratios in the pool (default: 3; the thesis: 11)")
    parser.add_argument("--penalties", type=int, default=30, help="for each ratio (default: 30; the thesis: 100)")
    parser.add_argument("--no-baselines", action="store_true", help="run only the exact methods")
    options = parser.parse_args()
    for name in options.tables:
        tables[name](options)


if __name__ == "__main__":
    main()
