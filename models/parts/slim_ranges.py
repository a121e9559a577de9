"""The values of SLIM's two trade-offs that are worth trying (Ustun, 2017, Remarks 3.5 and 3.9, corrected)."""

from slimpyomo.data.dataset import Dataset
from slimpyomo.models.parts.domains import common_unit
from slimpyomo.models.parts.zero_one import loss_unit, read_positive_weight


def c0_range(data: Dataset, positive_weight: float | str = 1.0) -> tuple[float, float]:
    """Return the prices between which a feature's price matters, for `slim_binary_ip` and `slim_ip`.

    Parameters
    ----------
    data, positive_weight
        As in `slim_ip`.

    Returns
    -------
    low : float
        Below it, no accuracy is given up for a smaller card. It is 0 if the weights have no common unit.
    high : float
        The loss of the best empty card. At that price, no feature pays for itself.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from slimpyomo.models import c0_range
    >>> c0_range(sp.Dataset([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 1, 1]))
    (0.125, 0.5)
    """
    weight, rows, total_weight = read_positive_weight(data, positive_weight), data.merged, data.sample_weight.sum()
    empty = min(weight * rows.positive.sum(), (2 - weight) * rows.negative.sum())
    return loss_unit(data, weight) / len(data.features), float(empty / total_weight)


def positive_weight_range(data: Dataset) -> tuple[float, float]:
    """Return the w+ past which one class's mistakes outweigh all of the other's, so nothing more changes.

    At either end there is a tie, and with weights that have no common unit the range is all of (0, 2).
    For the most sensitive card use positive_weight="max", which has neither flaw.

    Parameters
    ----------
    data : Dataset
        Only its labels and weights count.

    Returns
    -------
    low, high : float
        Below the first, false positives come first. Above the second, false negatives do.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from slimpyomo.models import positive_weight_range
    >>> positive_weight_range(sp.Dataset([[0], [0], [0], [1], [1], [1]], [0, 0, 1, 0, 1, 1]))
    (0.5, 1.5)
    """
    positive, negative = data.merged.positive, data.merged.negative
    least_missed, least_alarm = common_unit(positive), common_unit(negative)
    low = 2 * least_alarm / (least_alarm + positive.sum())
    return float(low), float(2 * negative.sum() / (least_missed + negative.sum()))
