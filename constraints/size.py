"""Limits on how much a card asks."""

from dataclasses import dataclass
from typing import Any

import pyomo.environ as pyo

from slimpyomo.constraints.names import Names, keep_names
from slimpyomo.errors import InputError
from slimpyomo.models.parts.expressions import checked_limit
from slimpyomo.models.parts.rule_master import RuleMaster


@dataclass(frozen=True)
class _Limit:
    k: int

    def __post_init__(self) -> None:
        checked_limit(self.k, f"The limit of {type(self).__name__}", low=0, is_count=True)


class MaxSize(_Limit):
    """At most `k` features have points.

    Parameters
    ----------
    k : int
        The most features with points.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxSize
    >>> from slimpyomo.models import riskslim_mip
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> data = sp.Dataset(X > X.median(), y > 140)
    >>> sp.solve(riskslim_mip(data, constraints=[MaxSize(2)])).scorecard.points
    {'bmi': 1, 's5': 1}
    """

    def __call__(self, block: Any) -> None:
        block.limit = pyo.Constraint(expr=block.model().size <= self.k, doc="At most so many features have points.")


class MinSize(_Limit):
    """At least `k` features have points.

    Parameters
    ----------
    k : int
        The fewest features with points.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MinSize
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(3, c0=0.1, constraints=[MinSize(2)])  # no second line is worth this price
    >>> len(score.fit(X, y > 140).scorecard_.points)
    2
    """

    def __call__(self, block: Any) -> None:
        block.limit = pyo.Constraint(expr=block.model().size >= self.k, doc="At least so many features have points.")


class MaxSources(_Limit):
    """The card draws on at most `k` columns, however many lines each has.

    Parameters
    ----------
    k : int
        The most columns of the raw table. On a questionnaire, a column is a question.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxSources
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(2, constraints=[MaxSources(1)])
    >>> score.fit(X, y > 140).scorecard_.points
    {'s5 >= 4.6': 1, 's5 >= 4.91': 1}
    """

    def __call__(self, block: Any) -> None:
        block.limit = pyo.Constraint(
            expr=pyo.quicksum(block.model().asked.values()) <= self.k, doc="The card draws on at most so many columns."
        )


class MinSources(_Limit):
    """The card draws on at least `k` columns.

    Parameters
    ----------
    k : int
        The fewest columns of the raw table.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MinSources
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(3, c0=0.1, constraints=[MinSources(3)])
    >>> len(score.fit(X, y > 140).scorecard_.inputs)
    3
    """

    def __call__(self, block: Any) -> None:
        asked = block.model().asked
        if pyo.value(self.k) > len(asked):
            raise InputError(
                f"MinSources asks for {pyo.value(self.k)} columns, but only {len(asked)} give a line. Ask for fewer."
            )
        block.limit = pyo.Constraint(
            expr=pyo.quicksum(asked.values()) >= self.k, doc="The card draws on at least so many columns."
        )


class _LimitOnRules(_Limit):
    def _model(self, block: Any) -> Any:
        if not isinstance(block.model().formulation, RuleMaster):
            raise InputError(f"{type(self).__name__} is for rule sets. On a score, use MaxSize.")
        return block.model()


class MaxRules(_LimitOnRules):
    """A rule set has at most `k` rules.

    Parameters
    ----------
    k : int
        The most rules.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxRules
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> lines = sp.Binarizer(cuts={"bmi": [27], "bp": [95], "s5": [4.6]})
    >>> rules = sp.RuleSetClassifier(6, constraints=[MaxRules(1)], binarizer=lines)
    >>> print(*rules.fit(X[["bmi", "bp", "s5"]], y > 200).rule_set_.rule_table()["rule"], sep=" OR ")
    bmi >= 27 AND bp >= 95 AND s5 >= 4.6
    """

    def __call__(self, block: Any) -> None:
        block.limit = pyo.Constraint(
            expr=self._model(block).rule_count <= self.k, doc="There are at most so many rules."
        )


class MaxConditions(_LimitOnRules):
    """Each rule of a rule set has at most `k` conditions.

    Parameters
    ----------
    k : int
        The most conditions in one rule.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxConditions
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> lines = sp.Binarizer(cuts={"bmi": [27], "bp": [95], "s5": [4.6]})
    >>> rules = sp.RuleSetClassifier(6, constraints=[MaxConditions(1)], binarizer=lines)
    >>> print(*rules.fit(X[["bmi", "bp", "s5"]], y > 140).rule_set_.rule_table()["rule"], sep=" OR ")
    s5 >= 4.6 OR bmi >= 27
    """

    def __call__(self, block: Any) -> None:
        block.limit = pyo.Constraint(
            expr=self._model(block).longest <= self.k, doc="No rule has more than so many conditions."
        )


@dataclass(frozen=True)
class _LimitPerColumn(_Limit):
    sources: Names | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sources is not None:
            keep_names(self, "sources")

    def _limit(self, block: Any, by_feature: Any, doc: str) -> None:
        m = block.model()
        named = (
            m.SOURCES
            if self.sources is None
            else [m.data.sources[j] for s in self.sources for j in m.data.features_of(s)]
        )
        block.limit = pyo.Constraint(list(dict.fromkeys(named)), doc=doc)
        for column in block.limit.index_set():
            lines = [by_feature[j] for j, origin in m.data.sources.items() if origin == column]
            block.limit[column] = pyo.quicksum(lines) <= self.k * m.asked[column]


class MaxCutsPerSource(_LimitPerColumn):
    """Each column, or each of those named, has at most `k` lines on the card.

    Parameters
    ----------
    k : int
        The most lines from one column.
    sources : str or list of str, optional
        The columns to limit. By default, all of them.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxCutsPerSource
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(3, constraints=[MaxCutsPerSource(1)])
    >>> score.fit(X[["bmi", "s5"]], y > 140).scorecard_.points
    {'bmi >= 27': 1, 's5 >= 4.6': 1}
    """

    def __call__(self, block: Any) -> None:
        self._limit(block, block.model().selected, doc="Each column has at most so many lines on the card.")


class MaxPointsPerSource(_LimitPerColumn):
    """The points of each column's lines add up to at most `k`. On a Likert scale, that caps a question's total.

    Parameters
    ----------
    k : int
        The most points that one column's lines have together.
    sources : str or list of str, optional
        The columns to limit. By default, all of them.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxPointsPerSource
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(2, constraints=[MaxPointsPerSource(1)])
    >>> score.fit(X, y > 140).scorecard_.points
    {'bmi >= 27': 1, 's5 >= 4.6': 1}
    """

    def __call__(self, block: Any) -> None:
        self._limit(block, block.model().points, doc="Each column's points add up to at most so many.")
