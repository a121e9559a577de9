"""Symmetry breaking for twins: features that are duplicates or complements of each other.

If the model treats two twins alike, exchanging their points turns any card into another with the same objective. The
search may then assume that the later twin is selected only together with the earlier one.
"""

from collections import defaultdict

import numpy as np
from scipy import sparse

from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.tree.propagation import HIGH, LOW
from slimpyomo.models.parts.logistic import Logistic, unbinding_intercept


def earlier_twins(search: ScoreSearch) -> Ints:
    """Return, for each feature, the last one before it that it can be exchanged with, or -1."""
    earlier = np.full(search.layout.intercept, -1, np.int64)
    groups = [group for group in _twins(search.standard_form.data.merged.X) if len(group) > 1]
    if not groups or search.standard_form.lazy or len(search.standard_form.flagged.row):
        return earlier
    treatment = _Treatment(search)
    if not treatment.spares_own_variables():
        return earlier
    may_mirror = treatment.has_free_intercept()
    for group in groups:
        last: dict[object, int] = {}
        for k, sign in group:
            key = (treatment.of(k, sign), 1 if may_mirror else sign)
            earlier[k], last[key] = last.get(key, -1), k
    return earlier


def _twins(X: Floats) -> list[list[tuple[int, int]]]:
    """Group the columns that equal a group's first (sign 1), or one minus it (sign -1)."""
    groups: dict[bytes, list[list[tuple[int, int]]]] = defaultdict(list)
    for k, column in enumerate(X.T):
        sign = -1 if column[0] == 1 and np.isin(column, (0, 1)).all() else 1
        plain = column if sign > 0 else 1 - column
        alike = groups[plain[:: 1 + len(plain) // 500].tobytes()]
        for group in alike:
            j, first_sign = group[0]
            if np.array_equal(plain, X[:, j] if first_sign > 0 else 1 - X[:, j]):
                group.append((k, sign))
                break
        else:
            alike.append([(k, sign)])
    return [group for alike in groups.values() for group in alike]


class _Treatment:
    """Compares features by their bounds, and by their coefficients in the objective and the blocks' constraints."""

    def __init__(self, search: ScoreSearch) -> None:
        self.search, self.standard_form, self.layout = search, search.standard_form, search.layout
        assert isinstance(self.standard_form.formulation, Logistic)
        self.formulation = self.standard_form.formulation
        of_blocks = self.standard_form.matrix[self.standard_form.block_constraints]
        self.columns = sparse.vstack([sparse.csr_array(self.standard_form.cost[None, :]), of_blocks], format="csc")
        self.columns.eliminate_zeros()

    def of(self, j: int, sign: int) -> object:
        """Return something that is equal for two features only if they can be exchanged."""
        layout, domain = self.layout, self.formulation.domains[j]
        raw_column = layout.raw_column_of[j]
        asked, is_alone = layout.asked + raw_column, np.count_nonzero(layout.raw_column_of == raw_column) == 1
        gaps = sorted(sorted((sign * below, sign * above)) for below, above in domain.gaps)
        its_raw_column = self._said_of(asked) if is_alone or self._is_untouched(asked) else raw_column
        return repr((gaps, self._said_of(j, sign), self._said_of(layout.selected + j), its_raw_column))

    def spares_own_variables(self) -> bool:
        """Say whether the formulation's inner variables, such as those for signs, are left to its own constraints."""
        first = self.layout.asked + self.layout.raw_columns
        variables = enumerate(self.standard_form.variables[first:], first)
        return all(self._is_untouched(c) for c, variable in variables if variable in self.formulation.built_bounds)

    def has_free_intercept(self) -> bool:
        """Say whether the intercept can make up for exchanging a column with its complement."""
        search, b, formulation = self.search, self.layout.intercept, self.formulation
        if formulation.intercepts is None:
            return True
        if self.columns[:, [b]].nnz or formulation.intercepts.gaps:
            return False
        low, high = self.standard_form.box[:, b]
        if formulation.default_intercept and (low, high) == formulation.built_bounds[self.standard_form.variables[b]]:
            return True
        reach = np.abs(self.standard_form.data.merged.X).max(axis=0) * np.abs(search.root[:, :b]).max(axis=0)
        most = np.sort(reach)[::-1][: search.most_features(search.root)].sum()
        needed = unbinding_intercept(self.standard_form.data, np.array([-most, most]), formulation.scale)
        return bool(low <= needed.low and needed.high <= high)

    def _said_of(self, column: int, sign: int = 1) -> object:
        entries = slice(*self.columns.indptr[column : column + 2])
        terms = sorted(
            zip(self.columns.indices[entries].tolist(), (sign * self.columns.data[entries]).tolist(), strict=True)
        )
        return terms, sorted((sign * self.standard_form.box[:, column] + 0.0).tolist())

    def _is_untouched(self, column: int) -> bool:
        """Say whether a binary variable is free, and in no constraint of a block."""
        box = self.standard_form.box[:, column]
        return self.columns.indptr[column] == self.columns.indptr[column + 1] and box[LOW] < box[HIGH]
