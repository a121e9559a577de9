"""Reading `y`: two labels, an event with its time, or ordered grades."""

from collections.abc import Iterable, Mapping, Sequence, Set
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slimpyomo.data.columns import Floats, in_pandas, numeric_column, one_per_row, plain, row_name
from slimpyomo.data.raw import Flags, category_key
from slimpyomo.errors import InputError, list_some

MOST_GRADES = 30
_NO_AND_YES = (("0", "1"), ("false", "true"), ("f", "t"), ("no", "yes"), ("n", "y"))
_IF_CENSORED = (
    "If follow-up ended before the outcome was known, dropping such rows would overstate the risk: "
    "fit the event and its time, with SurvivalScore."
)
COMPETING_REMEDY = (
    "When you fit, name the event to predict as positive= or --positive, and the label of those who were lost or are "
    "still followed as censored= or --censored. Any other status is then a competing event."
)


class Target(NamedTuple):
    """What happened to each row."""

    classes: tuple[Any, ...]  # the negative and the positive label, or the grades from low to high
    is_positive: Flags  # for grades: whether the row is above the most even split
    weights: Floats
    name: str
    time: Floats | None = None  # to the event, or else to the end of follow-up
    time_name: str = ""
    rank: NDArray[np.int64] | None = None  # of each row's grade
    positive_is_a_guess: bool = False  # whether it is merely the later label in sort order
    stratum: NDArray[np.int64] | None = None  # the place of each row's
    competing: tuple[Any, ...] = ()  # the labels of the events that rule out the positive one
    is_competing: Flags | None = None


def read_target(
    y: Any, rows: int, positive: Any, sample_weight: Any, grades: Any = None, censored: Any = None
) -> Target:
    """Read an event and a time if `y` has two columns, grades if they are listed, and else two labels."""
    weights = read_weights(sample_weight, rows)
    if is_follow_up(y):
        if grades is not None:
            raise InputError("y has two columns, as an event and its time do, but grades need one. Pass one column.")
        return _read_follow_up(y, rows, positive, weights, censored)
    if censored is not None:
        raise InputError("censored is for a y of two columns, the event and its time. Add the times, or leave it out.")
    labels = fill_unweighted(one_per_row(y, rows, "y"), weights)
    refuse_missing_labels(labels)
    if grades is not None:
        if positive is not None:
            raise InputError("Grades have no positive label: a high score predicts a high grade. Leave positive out.")
        return _read_grades(labels, grades, weights)
    classes = _two_classes(labels, positive)
    is_positive = np.array(labels == classes[1], dtype=bool)
    for label, members in zip(classes, (~is_positive, is_positive), strict=True):
        if not weights[members].any():
            raise InputError(
                f"Every row of the class {label!r} has zero weight, which leaves one class. Give some weight to both."
            )
    is_a_guess = positive is None and _yes_among(classes) is None
    return Target(classes, is_positive, weights, _name_of(labels), positive_is_a_guess=is_a_guess)


def read_weights(weights: Any, rows: int) -> Floats:
    if weights is None:
        return np.ones(rows)
    series = one_per_row(weights, rows, "sample_weight")
    values = numeric_column(series, "sample_weight").copy()
    if (values < 0).any():
        row = int(values.argmin())
        raise InputError(
            f"sample_weight is negative in row {row_name(series, row)} ({values[row]:g}). Use weights of 0 or more."
        )
    if not values.any():
        raise InputError("Every row has zero weight: sample_weight is all zero. Give some weight to both classes.")
    return values


def fill_unweighted(labels: pd.Series, weights: Floats | None) -> pd.Series:
    """Give any label to the rows that have none and no weight either."""
    is_missing = labels.isna().to_numpy()
    if weights is None or is_missing.all() or not (is_ignored := is_missing & (weights == 0)).any():
        return labels
    return (
        labels.iloc[np.where(is_ignored, is_missing.argmin(), np.arange(len(labels)))]
        .set_axis(labels.index)
        .infer_objects()
    )


def refuse_missing_labels(labels: pd.Series) -> None:
    if labels.isna().any():
        row = row_name(labels, int(labels.isna().to_numpy().argmax()))
        raise InputError(f"y has a missing label in row {row}. {_IF_CENSORED} Otherwise fill it in, or drop the row.")


def is_follow_up(y: Any) -> bool:
    """Say whether `y` has the shape of an event and its time."""
    if getattr(getattr(y, "dtype", None), "names", None):
        return True
    y = in_pandas(y)
    shape = getattr(y, "shape", None) or (np.asarray(y, dtype=object).shape if isinstance(y, list | tuple) else ())
    return len(shape) == 2 and shape[1] == 2


def split_follow_up(y: Any, rows: int, weights: Floats | None) -> tuple[pd.Series, pd.Series]:
    """Return the labels of the event, and the checked times."""
    table = y if isinstance(y := in_pandas(y), pd.DataFrame) else pd.DataFrame(y).infer_objects()
    if table.shape[1] != 2:
        raise InputError(f"y has {table.shape[1]} fields. It needs two: first the event, and then its time.")
    event, time = (fill_unweighted(one_per_row(table.iloc[:, k], rows, "y"), weights) for k in range(2))
    if event.isna().any():
        row = row_name(event, int(event.isna().to_numpy().argmax()))
        raise InputError(f"The event is missing in row {row}. A row that was lost to follow-up has no event: write 0.")
    if time.dtype.kind == "b" or event.nunique() > 2 >= time.nunique():
        raise InputError("y seems to hold the time first. Put the event first, and then its time.")
    if (times := numeric_column(time, "The time")).min() < 0:
        raise InputError(
            f"The time is negative in row {row_name(time, int(times.argmin()))} ({times.min():g}). "
            "Count time from the start of follow-up, and correct or drop that row."
        )
    return event, pd.Series(times, index=time.index, name=time.name)


def grades_of(y: Any) -> list[Any]:
    """Return the grades in the order that `y` itself gives them: as numbers, or as an ordered categorical."""
    labels = one_per_row(y, len(np.asarray(y, dtype=object)), "y")
    if getattr(labels.dtype, "ordered", False):
        return list(labels.dtype.categories.tolist())
    found = [plain(label) for label in labels.dropna().unique()]
    if not all(isinstance(label, Real) for label in found):
        raise InputError(
            f"y holds text with no order: {list_some(found)}. "
            "List the grades from low to high with grades=[...], or make y an ordered categorical."
        )
    if len(found) > MOST_GRADES or (_looks_continuous(found) and 2 * len(found) > len(labels)):
        raise InputError(
            f"y has {len(found):,} values and looks continuous. Pool them into {MOST_GRADES} grades or fewer."
        )
    return sorted(found)


def positives_among(labels: pd.Series, classes: tuple[Any, ...]) -> Flags:
    codes, found = pd.factorize(labels)
    for label in map(plain, found):
        if label not in classes:
            raise InputError(
                f"y has the label {label!r}, but the card knows {classes[0]!r} and {classes[1]!r}. Use those."
            )
    return np.array([label == classes[1] for label in found], dtype=bool)[codes]


def statuses_among(labels: pd.Series, classes: tuple[Any, ...], competing: tuple[Any, ...]) -> tuple[Flags, Flags]:
    """Say which rows had the event, and which a competing one."""
    for label in map(plain, labels.unique()):
        if label not in (*classes, *competing):
            raise InputError(
                f"y has the label {label!r}, but the card knows {list_some((*classes, *competing), 30)}. "
                "If it is one of those, spell it so. If it is another event, the card must allow for it. "
                f"{COMPETING_REMEDY}"
            )
    return labels.isin([classes[1]]).to_numpy(bool), labels.isin(competing).to_numpy(bool)


def ranks_among(labels: pd.Series, grades: tuple[Any, ...]) -> NDArray[np.int64]:
    """Return the place of each label among the grades. Text is matched as categories are."""
    codes, found = pd.factorize(labels)
    place = {category_key(grade): k for k, grade in enumerate(grades)}
    for label in map(plain, found):
        if category_key(label) not in place:
            remedy = _if_recoded(found.tolist(), "0, 1, 2 and so on, from the lowest grade,")
            raise InputError(
                f"y has the label {label!r}, which is not among the grades: {list_some(grades, 30)}.{remedy}"
            )
    return np.array([place[category_key(label)] for label in found], np.int64)[codes]


def _read_grades(labels: pd.Series, listed: Any, weights: Floats) -> Target:
    if isinstance(listed, str | Set | Mapping) or not isinstance(listed, Iterable):
        raise InputError(f"grades must list the labels from low to high, such as ['mild', 'severe'], not {listed!r}.")
    grades = tuple(map(plain, listed))
    if len(set(map(category_key, grades))) < len(grades) or len(grades) > MOST_GRADES:
        raise InputError(f"grades must list at most {MOST_GRADES} labels, each once, not {list_some(grades)}.")
    rank = ranks_among(labels, grades)
    by_grade = np.bincount(rank, weights)
    if np.count_nonzero(by_grade) < 2:
        raise InputError(f"y has only one class, {grades[by_grade.argmax()]!r}. A score needs rows of two grades.")
    split = np.abs(by_grade.cumsum()[:-1] - by_grade.sum() / 2).argmin()
    return Target(grades, rank > split, weights, _name_of(labels), rank=rank)


def _read_follow_up(y: Any, rows: int, positive: Any, weights: Floats, censored: Any) -> Target:
    event, time = split_follow_up(y, rows, weights)
    found = [plain(label) for label in event.unique()]
    if len(found) > 2 or censored is not None:
        classes = _censored_and_positive(found, censored, positive)
    elif len(found) == 2:
        classes = _two_classes(event, positive)
        if positive is None and _yes_among(classes) is None:
            raise unchosen_positive(classes, "A survival score needs to know which label is the event")
    elif found[0] in (0, 1) and positive in (None, 1):
        classes = type(found[0])(0), type(found[0])(1)
    else:
        raise InputError(f"The event is {found[0]!r} in every row. Make it 1 for an event, and 0 for none.")
    happened = np.array(event == classes[1], dtype=bool)
    if not weights[happened].any():
        raise InputError(f"There are no events: no row with weight has {classes[1]!r}. A score needs some.")
    target = Target(classes, happened, weights, _name_of(event), time.to_numpy(copy=True), _name_of(time))
    competing = tuple(sorted((label for label in found if label not in classes), key=str))
    return target._replace(
        competing=competing, is_competing=event.isin(competing).to_numpy(bool) if competing else None
    )


def _censored_and_positive(found: list[Any], censored: Any, positive: Any) -> tuple[Any, Any]:
    if len(found) > MOST_GRADES:
        raise InputError(f"The event has {len(found):,} values. Put the column of statuses first, and then the times.")
    if censored is None or positive is None:
        raise InputError(f"The event has {len(found):,} values: {list_some(found)}. {COMPETING_REMEDY}")
    if positive not in found or positive == censored:
        raise InputError(
            f"positive={positive!r} must be a label in y, and not censored. Choose from {list_some(found)}."
        )
    for label in (label for label in found if label not in (censored, positive)):
        if category_key(label) in (category_key(censored), category_key(positive)):
            raise InputError(f"The status {label!r} is spelt in two ways. Use one, or it would count as competing.")
    return found[found.index(censored)] if censored in found else censored, found[found.index(positive)]


def _two_classes(labels: pd.Series, positive: Any) -> tuple[Any, Any]:
    found = [plain(label) for label in labels.unique()]
    if len(found) == 1:
        raise InputError(f"y has only one class, {found[0]!r}. A score needs rows of two classes.")
    if len(found) > 2:
        remark = " and looks continuous" if _looks_continuous(found) else ""
        raise InputError(
            f"y has {len(found)} classes{remark}: {list_some(found)}. "
            "Only binary classification is supported here. Group them into two; or if they are ordered grades, "
            "use OrdinalScoreClassifier, or a Dataset with grades=[...]."
        )
    found.sort(key=str if isinstance(found[0], str) != isinstance(found[1], str) else lambda label: label)
    if positive is not None and positive not in found:
        raise InputError(
            f"positive={positive!r} is not a label in y. Choose from {list_some(found)}.{_if_recoded(found, '0 and 1')}"
        )
    positive = _yes_among(found) if positive is None else positive
    return (found[1], found[0]) if positive is not None and positive == found[0] else (found[0], found[1])


def _yes_among(labels: Sequence[Any]) -> Any:
    """Return the label that says yes, if the two are 0 and 1, false and true, or no and yes."""
    keys = list(map(category_key, labels))
    return next((labels[keys.index(yes)] for no, yes in _NO_AND_YES if set(keys) == {no, yes}), None)


def unchosen_positive(labels: Sequence[Any], need: str) -> InputError:
    return InputError(
        f"{need}: {labels[0]!r} or {labels[1]!r}. Name it when you fit, as positive= or --positive; "
        "or code the labels as 0 and 1."
    )


def _if_recoded(found: Sequence[Any], codes: str) -> str:
    """cross_val_predict and VotingClassifier number the labels from 0, and tell the estimator nothing."""
    if not all(isinstance(label, int) for label in found) or min(found) != 0:
        return ""
    return f" If a tool such as cross_val_predict or VotingClassifier has recoded y, code y as {codes} yourself."


def _looks_continuous(labels: list[Any]) -> bool:
    return any(isinstance(label, float) and not label.is_integer() for label in labels)


def _name_of(values: pd.Series) -> str:
    return values.name if isinstance(values.name, str) else ""
