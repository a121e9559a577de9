"""A few Boolean rules: an OR of ANDs, or an AND of ORs."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slimpyomo.cards import sql
from slimpyomo.cards.bands import count_totals
from slimpyomo.cards.card import YesNoCard, heading
from slimpyomo.cards.conditions import Rule, merge, negated, read_rules, wording
from slimpyomo.cards.layout import Grid, Section
from slimpyomo.cards.reasons import rank_reasons
from slimpyomo.data.columns import Floats, row_name
from slimpyomo.data.cuts import Cut
from slimpyomo.data.dataset import Dataset
from slimpyomo.data.raw import Flags
from slimpyomo.errors import InputError

_RULE_WIDTH = 62


class Coverage(NamedTuple):
    """The rows that a rule decides, and the weight of those that it decides correctly."""

    rows: int
    weight: float
    correct_weight: float


@dataclass(frozen=True, repr=False)
class RuleSet(YesNoCard):
    """Rules over yes/no conditions.

    Of the kind "dnf", it predicts positive where all the conditions of some rule hold. Of the kind "cnf", it
    predicts positive where every rule has some condition that holds. A rule *covers* the rows that it decides
    on its own: in a DNF those where it holds, and in a CNF those where it fails.

    Conditions and rules that cannot change a prediction are dropped.

    Attributes
    ----------
    rules : tuple
        Each rule is a tuple of conditions (feature, whether it must be 1). A bare name is read as (name, True).
    kind : {"dnf", "cnf"}
    coverage : tuple
        The counts behind `rule_table`.
    classes, outcome, columns, cuts, bands, counts
        As in `Scorecard`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> rules = sp.RuleSet([["rash"], ["fever", ("vaccinated", False)]])
    >>> rules.complexity, rules.predict({"rash": 0, "fever": 1, "vaccinated": 0}).tolist()
    (5, [1])
    """

    KINDS = ("dnf", "cnf")

    rules: tuple[Rule, ...]
    kind: str = field(default="dnf", kw_only=True)
    coverage: tuple[Coverage, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        rules = read_rules(self.rules)
        rules = merge(rules, self.cuts) if self.kind == "dnf" else negated(merge(negated(rules), self.cuts))
        self._settle(rules=tuple(rules), coverage=tuple(self.coverage))
        if len(self.coverage) != (len(rules) if self.bands else 0):
            raise InputError("coverage must have an entry for each rule if there are bands, and none otherwise.")

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for rule in self.rules for name, _ in rule))

    @property
    def boundary(self) -> float:
        return 0 if self.kind == "dnf" else len(self.rules) - 1

    @property
    def complexity(self) -> int:
        """The number of rules plus the number of their conditions. A range is two conditions."""
        return sum(1 + len(rule) for rule in self.rules)

    def covers(self, X: Any) -> pd.DataFrame:
        """Say which rules cover which rows.

        Parameters
        ----------
        X : DataFrame or 2-D array
            As in `total`.

        Returns
        -------
        DataFrame
            A true/false column for each rule, named as the rule prints.
        """
        frame = self._frame(X)
        lines = {name: self._flags(frame, name) for name in self.features}
        covered = np.ones((len(frame), len(self.rules)), dtype=bool)
        for k, rule in enumerate(self.rules if self.kind == "dnf" else negated(self.rules)):
            for name, holds in rule:
                covered[:, k] &= lines[name] == holds
        return pd.DataFrame(covered, frame.index, self._wordings())

    def total(self, X: Any) -> Floats:
        """Count the rules that hold.

        Parameters
        ----------
        X : DataFrame, 2-D array, or one row as a dict or a Series
            Columns are found by name. An array needs all the training columns, in order.

        Returns
        -------
        array
            The count for each row.
        """
        covering = self.covers(X).to_numpy().sum(axis=1, dtype=float)
        return covering if self.kind == "dnf" else len(self.rules) - covering

    def rule_table(self) -> pd.DataFrame:
        """Tabulate the rules.

        Returns
        -------
        DataFrame
            Each `rule` with the training `rows` that it covers, their weighted share, and its precision on them.
        """
        table = pd.DataFrame({"rule": self._wordings()})
        if not self.bands:
            return table
        counts = pd.DataFrame(self.coverage, columns=list(Coverage._fields), dtype=float)
        return table.assign(
            rows=counts["rows"].astype(int),
            coverage=counts["weight"] / sum(band.weight for band in self.bands),
            precision=counts["correct_weight"] / counts["weight"],
        )

    def reasons(self, X: Any, top: int = 3, *, by: str = "line") -> pd.DataFrame:
        """List the first rules that cover each row. In a CNF these are the rules that the row fails.

        Parameters
        ----------
        X : DataFrame or 2-D array
            As in `total`.
        top : int
            The most rules for one row.
        by : {"line"}
            A rule set has no reasons by column.

        Returns
        -------
        DataFrame
            `reason_1`, `reason_2` and so on. A row with fewer than `top` reasons has gaps for the rest.
        """
        if by != "line":
            raise InputError(f"A rule set has no points to add up by {by}: its reasons are its rules. Leave that out.")
        covered = self.covers(X)
        added = {
            text if self.kind == "dnf" else f"not ({text})": rows.to_numpy(float) for text, rows in covered.items()
        }
        return rank_reasons(added, covered.index, top).filter(like="reason_")

    def sections(self) -> list[Section]:
        """Lay the rules out with what each one covers."""
        title, (negative, positive), is_dnf = heading("Rule set", self._outcome), self.classes, self.kind == "dnf"
        if not self.features:
            return [title, f"Always predict {self.classes[is_dnf == bool(self.rules)]!r}."]
        header, key = ["", "Rule"], ""
        figures: list[list[str]] = [[] for _ in self.rules]
        if self.bands:
            header += ["Rows", "Coverage", "Precision"]
            figures = [
                [f"{rule.rows:,}", f"{rule.coverage:.1%}", f"{rule.precision:.1%}" if rule.rows else "-"]
                for rule in self.rule_table().itertuples()
            ]
            key = (
                f"\nA rule covers the training rows where it {'holds' if is_dnf else 'fails'}. "
                f"Its precision is the share of them that are {self.classes[is_dnf]!r}."
            )
        rows = []
        for k, ((first, *rest), counts) in enumerate(zip(self._wrapped(_RULE_WIDTH), figures, strict=True)):
            rows.append([("OR" if is_dnf else "AND") if k else "IF", first, *counts])
            rows += [["", line, *[""] * len(counts)] for line in rest]
        return [
            title,
            f"Predict {positive!r} if {'any rule' if is_dnf else 'every rule'} holds, and {negative!r} otherwise.",
            Grid(header, rows, labels=2),
            f"Complexity {self.complexity}: one for each rule, and one for each condition.{key}",
        ]

    def __repr__(self) -> str:
        rules = [[name if holds else (name, holds) for name, holds in rule] for rule in self.rules]
        return f"RuleSet({rules}, kind={self.kind!r})"

    def _meaning(self, line: Mapping[str, Any]) -> list[Any]:
        return [self.kind, [[[line[name], holds] for name, holds in rule] for rule in self.rules]]

    def _wordings(self) -> list[str]:
        return [text for (text,) in self._wrapped(math.inf)]

    def _wrapped(self, width: float) -> list[list[str]]:
        joint, empty = ("AND", "always") if self.kind == "dnf" else ("OR", "never")
        return [wording(rule, self.cuts, joint, width) or [empty] for rule in self.rules]

    def _flags(self, frame: pd.DataFrame, feature: str) -> Flags:
        values = self._line(frame, feature)
        if (other := (values != 0) & (values != 1)).any():
            row = int(other.argmax())
            raise InputError(
                f"The condition {feature!r} needs 0 or 1, but row {row_name(frame[feature], row)} has {values[row]:g}. "
                "Correct it, or bin the column with a Binarizer."
            )
        return values == 1

    def _sql_terms(self, reader: sql.Reader) -> list[str]:
        """Multiply, since AND and OR would let a NULL through when the other conditions settle the rule."""

        def factor(name: str, holds: bool) -> str:
            if name not in self.cuts:
                value = reader.number(self._columns[name])
                return f"CASE {value} WHEN 1 THEN {int(holds)} WHEN 0 THEN {int(not holds)} END"
            column = self._columns[self.cuts[name].column]
            place = list(column.lines).index(name)
            return reader.by_bin(column, [int(one.met[place] == holds) for one in column.tests_in_turn])

        rules = self.rules if self.kind == "dnf" else negated(self.rules)
        products = ["\n        * ".join(factor(*condition) for condition in rule) or "1" for rule in rules]
        return products if self.kind == "dnf" else [f"1 - {product}" for product in products]


def fitted_rule_set(
    data: Dataset,
    rules: Iterable[Iterable[Any]],
    *,
    kind: str = "dnf",
    cuts: Mapping[str, Cut] | None = None,
    columns: Iterable[str] = (),
) -> RuleSet:
    """Return the card of these rules over the data's features, with its counts and the widest rule first."""
    card = RuleSet(
        tuple(read_rules(rules)),
        kind=kind,
        classes=data.classes,
        outcome=data.outcome,
        columns=tuple(columns) or data.features,
        cuts=cuts or {},
    )
    merged, on_lines = data.merged, replace(card, cuts={})
    lines = pd.DataFrame(merged.X, columns=list(data.features), copy=False)
    rows, correct = np.bincount(merged.index, data.sample_weight > 0), (merged.negative, merged.positive)[kind == "dnf"]
    coverage = [
        Coverage(int(rows[on].sum()), float((merged.positive + merged.negative)[on].sum()), float(correct[on].sum()))
        for on in on_lines.covers(lines).to_numpy().T
    ]
    order = sorted(range(len(coverage)), key=lambda k: -coverage[k].weight)
    return replace(
        card,
        rules=tuple(card.rules[k] for k in order),
        coverage=tuple(coverage[k] for k in order),
        bands=count_totals(data, on_lines.total(lines), card.boundary),
    )
