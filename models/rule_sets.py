r"""The master problems of Boolean rule sets (Dash, 2023).

    minimize    loss + c0 * complexity
    subject to  complexity = sum_k (1 + conditions of rule k) * chosen_k <= max_complexity

    0-1 loss      the weight of the positives that no chosen rule covers, and of the negatives that some rule covers
    Hamming loss  the same, but a negative counts once for every chosen rule that covers it

A CNF is the same problem with the conditions negated and the classes swapped. `rule_pool.py` has the rows that
hold `chosen`.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import NDArray

from slimpyomo.data.checks import number, whole_number
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.errors import InputError, suggest
from slimpyomo.kernels.rules.conditions import Conditions, pack
from slimpyomo.models.parts.domains import common_unit
from slimpyomo.models.parts.formulation import Formulation
from slimpyomo.models.parts.rule_pool import Rule, state_coverage, state_rules
from slimpyomo.models.parts.score import BlockRule, add_selection, finish
from slimpyomo.models.parts.zero_one import read_positive_weight, require_features


class RuleMaster(Formulation):
    """loss = empty_loss + once . (whether each distinct row is covered) + each . (how many rules cover it)"""

    kind = "rules"

    def __init__(self, data: Dataset, form: str, is_hamming: bool, weight: float, most_rules: int) -> None:
        super().__init__(default_intercept=False)
        self.data, self.form, self.is_hamming, self.most_rules = data, form, is_hamming, most_rules
        self.generates_rules = True
        costs = [weight * data.merged.positive, (2 - weight) * data.merged.negative]
        missed, wrong = (cost / data.sample_weight.sum() for cost in costs[:: 1 if form == "dnf" else -1])
        self.empty_loss = float(missed.sum())
        self.once, self.each = (-missed, wrong) if is_hamming else (wrong - missed, 0 * wrong)
        self.step = common_unit(np.concatenate(costs)) / float(data.sample_weight.sum())

    @cached_property
    def conditions(self) -> Conditions:
        """What a row must meet to be covered: the features, or in a CNF their negations."""
        return Conditions.build(np.equal(self.data.merged.X, self.form == "dnf"))

    def loss(self, data: Dataset, scores: Floats) -> float:
        """Return the loss, given the number of rules that cover each distinct row."""
        loss = self.empty_loss + float(self.once @ (scores > 0) + self.each @ scores)
        return loss if loss > 1e-14 else 0.0

    def covers(self, rules: Sequence[Rule]) -> NDArray[np.bool_]:
        """Return a table of rules by distinct rows."""
        rows = np.array([self.conditions.meeting(rule) for rule in rules], np.uint64)
        return self.conditions.unpack(rows.reshape(len(rules), len(self.conditions.everyone)))

    def cells(self, rules: Sequence[Rule]) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Merge the rows that these rules treat alike. Return each row's cell, and a table of cells by rules."""
        covers = self.covers(rules).T
        keys = pack(np.column_stack([covers, np.zeros(len(covers), np.bool_)]))
        _, member, cell_of = np.unique(keys.view(f"V{8 * keys.shape[1]}"), return_index=True, return_inverse=True)
        return cell_of.ravel(), covers[member]

    def forget(self, block: Any) -> None:
        for variable in block.component_data_objects(pyo.Var):
            self.built_bounds.pop(variable, None)
        for row in block.component_data_objects(pyo.Constraint):
            self.core.pop(row, None)

    def predictions(self, model: pyo.ConcreteModel) -> NDArray[Any]:
        """Return `flagged` for each original row."""
        return self._by_row(model, "flagged", pyo.Binary)

    def hits(self, model: pyo.ConcreteModel) -> NDArray[Any]:
        """Return a variable for each original row: the number of chosen rules that cover it."""
        return self._by_row(model, "hits", pyo.NonNegativeReals)

    def _by_row(self, model: pyo.ConcreteModel, name: str, domain: Any) -> NDArray[Any]:
        count = len(self.once)
        if model.component(name) is None:
            model.add_component(name, pyo.Var(range(count), within=domain, bounds=(0, self.most_rules)))
            state_coverage(model)
        return np.fromiter(model.component(name).values(), dtype=object, count=count)[self.data.merged.index]


def rule_set_ip(
    data: Dataset,
    *,
    max_complexity: int = 20,
    max_conditions: int | None = None,
    form: str = "dnf",
    c0: float = 0.0,
    positive_weight: float | str = 1.0,
    rules: Iterable[Iterable[str]] | None = None,
    constraints: Iterable[BlockRule] | None = (),
) -> pyo.ConcreteModel:
    """Build the model of the rule set that makes the fewest mistakes.

    Parameters
    ----------
    data : Dataset
        Its features are the conditions, and hold 0 or 1. Negations must be features of their own.
    max_complexity : int
        The most rules plus conditions.
    max_conditions : int, optional
        The most conditions in one rule.
    form : {"dnf", "cnf"}
        An OR of ANDs, or an AND of ORs.
    c0 : float
        The price of a unit of complexity, in mean loss.
    positive_weight : float or "balanced"
        The cost w+ of a false negative, between 0 and 2. A false positive costs 2 - w+.
    rules : list of lists of feature names, optional
        The only candidates. By default every rule is one, and `solve` generates those that it needs.
    constraints : list of block rules
    """
    return _master(data, False, max_complexity, max_conditions, form, c0, positive_weight, rules, constraints)


def rule_set_hamming_ip(
    data: Dataset,
    *,
    max_complexity: int = 20,
    max_conditions: int | None = None,
    form: str = "dnf",
    c0: float = 0.0,
    positive_weight: float | str = 1.0,
    rules: Iterable[Iterable[str]] | None = None,
    constraints: Iterable[BlockRule] | None = (),
) -> pyo.ConcreteModel:
    """Build the model of the rule set with the least Hamming loss, whose LP bound is far tighter. See `rule_set_ip`."""
    return _master(data, True, max_complexity, max_conditions, form, c0, positive_weight, rules, constraints)


def _master(
    data: Dataset,
    is_hamming: bool,
    max_complexity: int,
    max_conditions: int | None,
    form: str,
    c0: float,
    positive_weight: float | str,
    rules: Iterable[Iterable[str]] | None,
    constraints: Iterable[BlockRule] | None,
) -> pyo.ConcreteModel:
    if not isinstance(data, Dataset):
        raise InputError(f"data must be a Dataset, not a {type(data).__name__}. Build one with Dataset(X, y).")
    require_features(data, lambda x: (x == 0) | (x == 1), "0/1 conditions", "Cut it with a Binarizer.")
    most = whole_number(max_complexity, "max_complexity")
    if most < 2:
        raise InputError(
            f"max_complexity={most} is too small for any rule: a rule costs one plus its conditions. Use 2 or more."
        )
    if form not in ("dnf", "cnf"):
        raise InputError(f"form must be 'dnf' or 'cnf', not {form!r}.")
    if positive_weight == "max":
        raise InputError("positive_weight='max' is for scores. On a rule set, use the block MinTPR(1).")
    longest = most - 1 if max_conditions is None else whole_number(max_conditions, "max_conditions", low=1)

    model = pyo.ConcreteModel(f"Rule set, {'Hamming' if is_hamming else '0-1'} loss")
    model.data = data
    model.formulation = master = RuleMaster(
        data, form, is_hamming, read_positive_weight(data, positive_weight), most // 2
    )
    master.generates_rules, master.methods = rules is None, ("cg",) if rules is None else ("mip",)
    add_selection(model, data)  # a feature is selected when some chosen rule has it
    model.points = _NoPoints()
    model.complexity = pyo.Var(within=pyo.Integers, bounds=(0, most))
    model.rule_count = pyo.Var(within=pyo.Integers, bounds=(0, most // 2))
    model.longest = pyo.Var(within=pyo.Integers, bounds=(0, min(longest, most - 1, len(data.features))))
    model.loss = pyo.Var(within=pyo.NonNegativeReals)
    model.objective = pyo.Objective(expr=model.loss + number(c0, "c0", low=0) * model.complexity)
    state_rules(model, [] if rules is None else _read_rules(data, rules, most))
    return finish(model, master, constraints)


class _NoPoints:
    """Stands where a score has its points, to tell a block that reads them what is wrong."""

    def _refuse(self, *_: Any) -> Any:
        raise InputError(
            "This block reads a score's points, as Signs, MaxPointsPerSource and FixedPrediction do, and a rule set "
            "has none. Use blocks on conditions, such as Forbid, or on predictions, such as MaxFPR. To fix the "
            "prediction for a training row, write a row on predictions(block)."
        )

    __getitem__ = values = items = _refuse


def _read_rules(data: Dataset, rules: Iterable[Iterable[str]], most_complex: int) -> list[Rule]:
    position, read = {name: j for j, name in enumerate(data.features)}, []
    if isinstance(rules, str) or not isinstance(rules, Iterable):
        raise InputError(f"rules must list the candidates, such as [['a'], ['b', 'c']], not {rules!r}.")
    for rule in rules:
        names = [str(name) for name in ([rule] if isinstance(rule, str) or not isinstance(rule, Iterable) else rule)]
        if not names:
            raise InputError("One of the rules has no condition. Give it one, or remove it.")
        for name in names:
            if name not in position:
                raise InputError(f"A rule names the unknown feature {name!r}. {suggest(name, position)}")
        read.append(tuple(sorted({position[name] for name in names})))
    if not read:
        raise InputError("rules is empty. List some candidates, or leave it out to have them generated.")
    if (least := 1 + min(map(len, read))) > most_complex:
        raise InputError(f"max_complexity={most_complex} is too small for any of these rules. Use {least} or more.")
    return list(dict.fromkeys(read))
