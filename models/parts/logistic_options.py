"""From the arguments of a risk score's factory to its loss."""

from collections.abc import Mapping

from slimpyomo.data.checks import positive_number
from slimpyomo.data.dataset import Dataset
from slimpyomo.errors import InputError
from slimpyomo.models.parts.data_checks import require_dataset
from slimpyomo.models.parts.domains import Domain, Values, read_domain, total_ranges
from slimpyomo.models.parts.logistic import FreeLogistic, Logistic, Scale, unbinding_intercept
from slimpyomo.models.parts.strata import Stratified
from slimpyomo.outcomes.yes_no import Strata


def read_logistic(
    data: Dataset, domains: Mapping[str, Domain], intercept: Values | None, scale: Scale, loss: str, ridge: float
) -> Logistic:
    if loss not in ("cuts", "exact"):
        raise InputError(f"loss must be 'cuts' or 'exact', not {loss!r}.")
    if isinstance(scale, str):
        if scale != "free":
            raise InputError(f"scale must be a positive number or 'free', not {scale!r}.")
        free = Stratified(data, Strata(data.classes, strata=data.strata)) if data.strata else FreeLogistic(data)
        if intercept is not None or loss == "exact":
            raise free.needs_fixed_scale("A range for the intercept" if intercept is not None else "loss='exact'")
        return free.on(data, domains, ridge)
    logistic = Logistic(positive_number(scale, "scale"), loss == "exact", intercept is None)
    if intercept is None:
        totals = total_ranges(data.merged.X, list(domains.values()))
        logistic.intercepts = unbinding_intercept(data, totals, logistic.scale)
    else:
        logistic.intercepts = read_domain(intercept, "intercept")
    return logistic.on(require_dataset(data), domains, ridge)
