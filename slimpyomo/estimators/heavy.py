"""`heavy_set`: the simple region of a raw table whose rows weigh most (Dash, 2023)."""

import math
from typing import Any

from sklearn.base import clone

from slimpyomo.data.binarizer import Binarizer
from slimpyomo.data.columns import as_frame
from slimpyomo.drivers.core.family import read_settings, running
from slimpyomo.drivers.core.search import DEFAULT_GAP
from slimpyomo.drivers.regions.family import REGIONS, RegionSearch, scope_of
from slimpyomo.drivers.regions.result import HeavySet
from slimpyomo.errors import InfeasibleError, InputError
from slimpyomo.kernels.warm_up import warm_up
from slimpyomo.models.max_average import max_average_ip
from slimpyomo.models.max_sum import max_sum_ip
from slimpyomo.models.parts.region import Region
from slimpyomo.solvers.registry import find_solver

_LEAST_SHARE = 0.05


def heavy_set(
    X: Any,
    weights: Any,
    *,
    objective: str = "sum",
    max_conditions: int = 3,
    min_size: float | None = None,
    max_size: float | None = None,
    binarizer: Binarizer | None = None,
    method: str = "auto",
    solver: Any = "scip",
    time_limit: float | None = 60,
    n_jobs: int | None = None,
) -> HeavySet:
    """Find the AND of a few conditions whose rows have the greatest total or mean weight, and prove it.

    Parameters
    ----------
    X : DataFrame or 2-D array
        A raw table.
    weights : array-like
        Any real number for each row.
    objective : {"sum", "average"}
    max_conditions : int
        A range counts as two.
    min_size, max_size : int or float, optional
        Limits on the region: a count of rows, or a share of them up to 1.0. For "average", `min_size` is
        5% by default, since a single row would win.
    binarizer : Binarizer, optional
        A copy of it bins the table. By default, at the deciles, with negations.
    method : {"auto", "mip"}
        The compiled search, or the IP on `solver`, which is for small tables.
    solver, time_limit, n_jobs
        As in `solve`. At the time limit, or at Ctrl-C, the best region so far is returned with a true bound.

    Returns
    -------
    HeavySet
        The region, with its certificate.

    Raises
    ------
    InputError, InfeasibleError, NoSolutionError

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> region = sp.heavy_set(X, y, objective="average", max_conditions=2, min_size=0.1)
    >>> region.status, region.conditions
    ('optimal', ('bmi >= 30.5', 'bp >= 97'))
    """
    if objective not in ("sum", "average"):
        raise InputError(f"objective must be 'sum' or 'average', not {objective!r}.")
    if method not in ("auto", "mip"):
        raise InputError(f"method must be 'auto' or 'mip', not {method!r}.")
    if not isinstance(binarizer, Binarizer | None):
        raise InputError(f"binarizer must be a Binarizer, not {binarizer!r}.")
    adapter = find_solver(solver)
    settings, frame = read_settings(time_limit, n_jobs, 0, DEFAULT_GAP), as_frame(X)
    cutter = Binarizer(9, strategy="quantile", complements=True) if binarizer is None else clone(binarizer)
    lines = cutter.fit(frame).transform(frame)
    if objective == "average" and min_size is None:
        min_size = _LEAST_SHARE
    terms: dict[str, Any] = {"max_conditions": max_conditions, "min_size": min_size, "max_size": max_size}
    model = (max_sum_ip if objective == "sum" else max_average_ip)(lines, weights, **terms) if method == "mip" else None
    region = (
        Region(objective, lines, weights, max_conditions, (min_size, max_size)) if model is None else model.formulation
    )
    region.cuts, region.columns = cutter.cuts_, cutter.columns_
    if model is not None:
        return REGIONS.solve(model, adapter, method, settings, time_limit, verbose=False)
    warm_up("rules", silent=False)
    with running(time_limit) as clock:
        search = RegionSearch(None, settings, clock, region=region)
        search.search_compiled()
    if search.best is not None:
        return search.result()
    if search.bound == math.inf:
        raise InfeasibleError(f"No region has {scope_of(region)}. Widen the limits.")
    raise clock.no_solution("a region within the limits", "the limits on its size")
