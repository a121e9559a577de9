"""The terms and the loss of a master problem for rule sets."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import NDArray

from slimpyomo.data.checks import integer
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.errors import InputError, suggest
from slimpyomo.kernels.rules.conditions import Conditions, pack
from slimpyomo.models.parts.data_checks import require_conditions
from slimpyomo.models.parts.domains import common_unit
from slimpyomo.models.parts.formulation import Formulation
from slimpyomo.models.parts.rule_pool import Rule, state_coverage
from slimpyomo.models.parts.zero_one import read_positive_weight


class RuleMaster(Formulation):
    """loss = empty_loss + once . (whether each distinct row is covered) + each . (how many rules cover it)"""

    kind = "rules"

    def __init__(
        self,
        data: Dataset,
        form: str,
        positive_weight: float | str,
        max_complexity: int,
        max_conditions: int | None,
        rules: Iterable[Iterable[str]] | None,
    ) -> None:
        super().__init__()
        require_conditions(data, "Convert it with a Binarizer.")
        most = integer(max_complexity, "max_complexity")
        if most < 2:
            raise InputError(
                f"max_complexity={most} is too small for any rule: a rule costs one plus its conditions. Use 2 or more."
            )
        if form not in ("dnf", "cnf"):
            raise InputError(f"form must be 'dnf' or 'cnf', not {form!r}.")
        if positive_weight == "max":
            raise InputError("positive_weight='max' is for scores. On a rule set, use the block MinTPR(1).")
        longest = most if max_conditions is None else integer(max_conditions, "max_conditions", low=1)
        self.data, self.form, self.most_complex, self.most_rules = data, form, most, most // 2
        self.longest = min(longest, most - 1, len(data.features))
        self.given_rules = [] if rules is None else _read_rules(data, rules, most)
        self.generates_rules, self.methods = rules is None, ("cg",) if rules is None else ("mip",)
        if self.generates_rules:
            self.unstated = "Its pool holds only the rules of the last solve. Build it with rules=[...]"

        weight, total_weight = read_positive_weight(data, positive_weight), float(data.sample_weight.sum())
        costs = [weight * data.merged.positive, (2 - weight) * data.merged.negative]
        self.missed, self.wrong = (cost / total_weight for cost in costs[:: 1 if form == "dnf" else -1])
        self.empty_loss, self.step = float(self.missed.sum()), common_unit(np.concatenate(costs)) / total_weight

    def charge(self, once: Floats, each: Floats, is_hamming: bool = False) -> None:
        """Set what each distinct row adds to the loss if any rule covers it, and for every rule that does."""
        self.once, self.each, self.is_hamming = once, each, is_hamming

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

    def predictions(self, model: pyo.ConcreteModel) -> NDArray[Any]:
        """Return `flagged` for each original row."""
        return self._by_row(model, "flagged", pyo.Binary, doc="Whether a distinct row is predicted positive.")

    def hits(self, model: pyo.ConcreteModel) -> NDArray[Any]:
        """Return a variable for each original row: the number of chosen rules that cover it."""
        return self._by_row(model, "hits", pyo.NonNegativeReals, doc="How many chosen rules cover a distinct row.")

    def _by_row(self, model: pyo.ConcreteModel, name: str, domain: Any, doc: str) -> NDArray[Any]:
        count = len(self.once)
        if model.component(name) is None:
            model.add_component(name, pyo.Var(range(count), within=domain, bounds=(0, self.most_rules), doc=doc))
            state_coverage(model)
        return np.fromiter(model.component(name).values(), dtype=object, count=count)[self.data.merged.index]


def add_rule_counts(model: pyo.ConcreteModel, master: RuleMaster) -> None:
    """Add what blocks about rules read: `complexity`, `rule_count`, and the conditions in the `longest` rule."""
    model.formulation, model.points = master, _NoPoints()
    model.complexity = pyo.Var(
        within=pyo.Integers, bounds=(0, master.most_complex), doc="The number of rules plus their conditions."
    )
    model.rule_count = pyo.Var(within=pyo.Integers, bounds=(0, master.most_rules), doc="The number of rules.")
    model.longest = pyo.Var(
        within=pyo.Integers, bounds=(0, master.longest), doc="At least the number of conditions in any chosen rule."
    )


class _NoPoints:
    """Stands where a score has its points, to tell a block that reads them what is wrong."""

    def _refuse(self, *_: Any) -> Any:
        raise InputError(
            "This block reads a score's points, as Signs, MaxPointsPerSource and FixedPrediction do, and a rule set "
            "has none. Use blocks on conditions, such as Forbid, or on predictions, such as MaxFPR. To fix the "
            "prediction for a training row, write a constraint on predictions(block)."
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
