"""From raw columns to the 0/1 lines of a card."""

import hashlib
import warnings
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from slimpyomo.data.checks import bin_share, integer, number
from slimpyomo.data.column_options import as_names, by_column, columns_named, own_cuts, special_codes
from slimpyomo.data.columns import one_per_row, refuse_repeats
from slimpyomo.data.cuts import Cut
from slimpyomo.data.estimator_input import named_frame, training_frame
from slimpyomo.data.line_names import parse_line
from slimpyomo.data.lines import UNITS, Cutter, Declared, Unusable
from slimpyomo.data.raw import Flags, RawColumn
from slimpyomo.data.targets import read_weights
from slimpyomo.errors import InputError, list_some
from slimpyomo.warning_classes import TableWarning

MOST_COLUMNS = 2_000
MOST_LINES = 5_000
MOST_CELLS = 500_000_000


class Binarizer(TransformerMixin, BaseEstimator):
    """Cut raw columns into readable 0/1 lines, such as "age >= 60", "sex = F" and "bmi is missing".

    Constant, duplicate, date and identifier-like columns are dropped, with a warning.

    Parameters
    ----------
    max_cuts : int
        The most thresholds in a numeric column.
    strategy : {"auto", "outcome", "quantile", "balanced"}
        Where thresholds go. "auto" is "outcome" if `fit` gets two labels, and "quantile" otherwise. "balanced" takes
        quantiles under which both labels weigh the same, and adds the best one for the outcome.
    cuts : mapping, optional
        Your own lines by column, in place of learnt ones. A number is a threshold, text is a category or an
        ordered column's threshold, a list is a group, and a `Cut` is itself: ``{"age": [40, 65], "pet": ["cat"]}``.
    categorical : list of str
        Columns whose numbers are codes.
    exclude : list of str
        Columns to leave out.
    keep : list of str
        Columns never to drop as duplicates or identifiers, and lines such as "age >= 65" to add to the learnt ones.
    missing : {"error", "neutral", "zero"}
        What a missing value does later, in a column that had none in training. With "neutral" a score gives it the
        column's average points. With "zero" it meets no line.
    min_share : float
        The least share of the weight that earns a category its own line.
    complements : bool
        Whether each line also gets its opposite, for cards whose points cannot be negative.
    ordered : mapping, optional
        The levels of columns of ordered categories, from low to high. An ordered dtype needs no entry.
    special : mapping or list, optional
        Codes such as 999 for "not asked": by column, or one list for all columns. Each gets a line of its own.
    group_categories : bool
        Whether to add lines for groups of categories with like outcomes, such as "purpose in {car, repairs}".
    min_rows : float
        The least weight in any bin that learnt lines can make.
    min_bin_share : float, optional
        Learn lines for a full-size card. Each has this share of the weight on both sides, the outermost such
        thresholds are among them, and groups of categories take the place of single ones.
    join_gaps : bool
        Whether gaps and special codes meet the lines that values of like risk meet. Otherwise they meet none but their
        own. An estimator of a score always turns it on.

    Attributes
    ----------
    cuts_ : dict
        The `Cut` of each line.
    sources_ : dict
        The column of each line, for `Dataset`.
    dropped_ : dict
        The reason for each column that was dropped.
    columns_ : tuple of str
        The training columns. Those of an array are x0, x1, and so on.

    Examples
    --------
    >>> import pandas as pd
    >>> import slimpyomo as sp
    >>> X = pd.DataFrame({"age": [34, 71, 58, None], "smoking": ["never", "current", "former", "never"]})
    >>> lines = sp.Binarizer(cuts={"age": [50], "smoking": ["current"]}).fit_transform(X)
    >>> print(lines)
       age >= 50  age is missing  smoking = current
    0          0               0                  0
    1          1               0                  1
    2          1               0                  0
    3          0               1                  0
    """

    ordered: Any = None  # these for a pickle from before they were parameters
    special: Any = None
    min_bin_share: float | None = None
    group_categories, min_rows, join_gaps = False, 0.0, False

    def __init__(
        self,
        max_cuts: int = 3,
        *,
        strategy: str = "auto",
        cuts: Mapping[str, Any] | None = None,
        categorical: Iterable[str] = (),
        exclude: Iterable[str] = (),
        keep: Iterable[str] = (),
        missing: str = "error",
        min_share: float = 0.01,
        complements: bool = False,
        ordered: Mapping[str, Sequence[Any]] | None = None,
        special: Mapping[str, Any] | Iterable[Any] | None = None,
        group_categories: bool = False,
        min_rows: float = 0,
        min_bin_share: float | None = None,
        join_gaps: bool = False,
    ) -> None:
        self.max_cuts = max_cuts
        self.strategy = strategy
        self.cuts = cuts
        self.categorical = categorical
        self.exclude = exclude
        self.keep = keep
        self.missing = missing
        self.min_share = min_share
        self.complements = complements
        self.ordered = ordered
        self.special = special
        self.group_categories = group_categories
        self.min_rows = min_rows
        self.min_bin_share = min_bin_share
        self.join_gaps = join_gaps

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the lines.

        Parameters
        ----------
        X : DataFrame or 2-D array
            A raw table.
        y : array-like, optional
            The labels, for thresholds and groups that go by the outcome.
        sample_weight : array-like, optional
            Weight 2 is the row twice, and weight 0 is the row left out.

        Returns
        -------
        Binarizer
            This binarizer.
        """
        frame = training_frame(self, X)
        columns = tuple(frame.columns)
        excluded = columns_named(self.exclude, columns, "exclude")
        if len(columns) - len(excluded) > MOST_COLUMNS:
            raise InputError(f"X has {len(columns):,} columns, and the limit is {MOST_COLUMNS:,}. Choose among them.")
        categorical = columns_named(self.categorical, columns, "categorical")
        ordered, special = by_column(self.ordered, columns, "ordered"), special_codes(self.special, columns)
        own = own_cuts(
            self.cuts, columns, {*ordered, *(name for name, t in frame.dtypes.items() if getattr(t, "ordered", False))}
        )
        extra = [cut for name in as_names(self.keep) if name not in columns and (cut := parse_line(name, columns))]
        whole = [name for name in as_names(self.keep) if name in columns or not parse_line(name, columns)]
        kept = {*columns_named(whole, columns, "keep"), *own, *ordered, *(cut.column for cut in extra)}
        counted, cutter = self._cutter(len(frame), y, sample_weight)

        cuts: dict[str, Cut] = {}
        dropped: dict[str, str] = {}
        first_with: dict[bytes, str] = {}
        taken = set(columns)
        for name, values in frame.items():
            if name in excluded:
                continue
            column = RawColumn(name, values if counted.all() else values[counted])
            try:
                added = [cut for cut in extra if cut.column == name]
                declared = Declared(
                    own.get(name),
                    added,
                    name in categorical,
                    name in kept,
                    ordered.get(name, ()),
                    special.get(name, ())
                    if isinstance(self.special, Mapping)
                    else _codes_for(column, special.get(name, ())),
                    frame.attrs.get(UNITS, {}).get(name, ""),
                )
                lines = cutter.lines(column, declared)
                fingerprint = _fingerprint(column, lines)
                if name not in kept and first_with.setdefault(fingerprint, name) != name:
                    raise Unusable(f"it repeats {first_with[fingerprint]!r}")
            except Unusable as reason:
                dropped[name] = str(reason)
                continue
            refuse_repeats(other for other in columns if other == name)
            taken.update(named := _named(lines, taken))
            cuts |= named
            check_size(len(cuts), len(frame))

        notes = "; ".join(f"{name!r} ({reason})" for name, reason in list(dropped.items())[:10])
        notes += f"; and {len(dropped) - 10} more" if len(dropped) > 10 else ""
        if not cuts:
            rows = "1 sample" if len(frame) == 1 else f"{len(frame):,} rows"
            raise InputError(
                f"No column gives a line in these {rows}: {notes or 'all are left out'}. Add some that vary."
            )
        if dropped:
            warnings.warn(f"Dropped {notes}.", TableWarning, stacklevel=2)
        self.columns_, self.cuts_, self.dropped_ = columns, cuts, dropped
        self.sources_ = {line: cut.column for line, cut in cuts.items()}
        return self

    def transform(self, X: Any) -> Any:
        """Say which lines each row meets.

        Parameters
        ----------
        X : DataFrame or 2-D array
            A frame's columns are found by name.

        Returns
        -------
        DataFrame or array of uint8
            A column for each line. It is a pandas frame if `X` has named columns.
        """
        check_is_fitted(self, "cuts_")
        frame = named_frame(self, X, self.columns_)
        absent = [name for name in dict.fromkeys(self.sources_.values()) if name not in frame.columns]
        if absent:
            raise InputError(f"X lacks the column {list_some(absent)}. Add it, or rename it.")
        refuse_repeats(name for name in frame.columns if name in self.sources_.values())
        lines = np.empty((len(frame), len(self.cuts_)), np.uint8, order="F")
        column = None
        for j, cut in enumerate(self.cuts_.values()):
            if column is None or column.name != cut.column:
                column = RawColumn(cut.column, frame[cut.column])
            lines[:, j] = cut.holds(column)
        if hasattr(X, "columns") or isinstance(X, pd.Series | Mapping):
            return pd.DataFrame(lines, index=frame.index, columns=list(self.cuts_), copy=False)
        return lines

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the lines.

        Parameters
        ----------
        input_features : list of str, optional
            Names for the columns of an array, or a repeat of a frame's.

        Returns
        -------
        array of str
            In the order of the columns of `transform`.
        """
        check_is_fitted(self, "cuts_")
        given = self.columns_ if input_features is None else tuple(map(str, input_features))
        if hasattr(self, "feature_names_in_") and given != self.columns_:
            raise InputError("input_features is not equal to feature_names_in_. Pass the training columns, or none.")
        if len(given) != len(self.columns_):
            raise InputError(
                f"input_features should have length equal to "
                f"number of features ({len(self.columns_)}), got {len(given)}."
            )
        names = dict(zip(self.columns_, given, strict=True))
        return np.array(
            [names[cut.column] + line.removeprefix(cut.column) for line, cut in self.cuts_.items()], dtype=object
        )

    def _offering(self, lines: Iterable[str]) -> Self:
        """Return a fitted copy that has just these of its lines."""
        narrowed = copy(self)
        narrowed.cuts_ = {line: self.cuts_[line] for line in lines}
        narrowed.sources_ = {line: cut.column for line, cut in narrowed.cuts_.items()}
        return narrowed

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _cutter(self, rows: int, y: Any, sample_weight: Any) -> tuple[Flags, Cutter]:
        """Check the settings, and return them with the rows that have weight."""
        if self.strategy not in ("auto", "outcome", "quantile", "balanced"):
            raise InputError(f"strategy must be 'auto', 'outcome', 'quantile' or 'balanced', not {self.strategy!r}.")
        if self.missing not in ("error", "neutral", "zero"):
            raise InputError(f"missing must be 'error', 'neutral' or 'zero', not {self.missing!r}.")
        weights = read_weights(sample_weight, rows)
        counted, outcome = weights > 0, None
        if y is not None:
            codes, labels = pd.factorize(one_per_row(y, rows, "y")[counted], use_na_sentinel=False)
            outcome = codes == 1 if len(labels) == 2 else None
        if outcome is None and (self.strategy in ("outcome", "balanced") or self.group_categories or self.join_gaps):
            turned_on = [f"{name}=True" for name in ("group_categories", "join_gaps") if getattr(self, name)]
            option = turned_on[0] if turned_on else f"strategy={self.strategy!r}"
            raise InputError(f"{option} needs a y with two labels. Pass one, or use strategy='quantile' alone.")
        max_cuts, min_share = integer(self.max_cuts, "max_cuts", 1, 100), number(self.min_share, "min_share", 0, 1)
        return counted, Cutter(
            weights[counted],
            outcome,
            self.strategy,
            max_cuts,
            min_share,
            number(self.min_rows, "min_rows", low=0),
            bool(self.group_categories),
            self.missing,
            bool(self.complements),
            None if self.min_bin_share is None else bin_share(self.min_bin_share, "min_bin_share"),
            bool(self.join_gaps),
        )


def _codes_for(column: RawColumn, shared: tuple[Any, ...]) -> tuple[Any, ...]:
    """A column of numbers takes all the shared codes, lest a later one be read as a number. Text takes those it has."""
    others = column.without(shared)
    if column.series.dtype.kind != "b" and (np.isfinite(others.readable_numbers) | others.missing).all():
        return shared
    return tuple(code for code in shared if column.is_among([code]).any())


def _fingerprint(column: RawColumn, lines: list[Cut]) -> bytes:
    """Return a digest that two columns share if their numbers rank the rows alike, or they give the same lines."""
    if any(cut.test == ">=" and not (cut.order or cut.special) for cut in lines):
        ranks = np.unique(column.numbers, return_inverse=True)[1]
        return hashlib.sha256(np.where(column.missing, -1, ranks).tobytes()).digest()
    return b"".join(sorted(hashlib.sha256(np.packbits(cut.holds(column)).tobytes()).digest() for cut in lines))


def _named(lines: list[Cut], taken: set[str]) -> dict[str, Cut]:
    """Name a column's lines. A 0/1 column is a line already, and keeps its name."""
    if len(lines) == 1 and (lines[0].test, lines[0].value, lines[0].known) == ("=", 1, (0, 1)) and not lines[0].special:
        return {lines[0].column: lines[0]}
    for cut in lines:
        if str(cut) in taken:
            raise InputError(f"Column {cut.column!r} gives the line {str(cut)!r}, and so does another. Rename one.")
    return {str(cut): cut for cut in lines}


def check_size(lines: int, rows: int) -> None:
    most = min(MOST_LINES, MOST_CELLS // rows)
    if lines > most:
        raise InputError(
            f"The columns give more than {most:,} lines, which is the limit for {rows:,} rows. "
            "Leave columns out, or lower max_cuts."
        )
