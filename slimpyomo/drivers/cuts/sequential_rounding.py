"""Sequential rounding (Ustun, 2017, Algorithm 7): round one variable at a time, and always the one that hurts least."""

import numpy as np

from slimpyomo.drivers.cuts.lattice import Lattice
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.tree.propagation import restrict

_ROUNDINGS_TRIED = 4  # at each step. The thesis tries all; here a quadratic model picks those for the oracle.


def round_sequentially(lattice: Lattice, point: Floats) -> Floats | None:
    """Return a point on the lattice that the constraints seem to allow, or None at a dead end.

    Each rounding is propagated, which may move the variables that are left.
    """
    constraints, box = lattice.program().constraints, lattice.box.copy()
    point = np.where(lattice.is_integer & (np.abs(point - np.round(point)) < 1e-6), np.round(point), point)
    waiting = set(np.flatnonzero(lattice.is_integer).tolist())

    def fixed(j: int, value: float) -> Floats | None:
        return trial if restrict(constraints, trial := box.copy(), int(lattice.columns[j]), value, value) else None

    while waiting and not lattice.search.clock.expired:
        point = np.clip(point, *box[:, lattice.columns]) + 0.0
        places = np.array(sorted(waiting))
        if len(whole := places[point[places] == np.round(point[places])]):
            options = [(int(whole[0]), point[whole[0]] + step) for step in (0, -1, 1)]
        else:
            options = _least_harmful_first(lattice, point, places)
        allowed = ((j, value, narrower) for j, value in options if (narrower := fixed(j, value)) is not None)
        if (choice := next(allowed, None)) is None:
            return None
        j, point[j], box = choice
        waiting.remove(j)
    return None if waiting else np.clip(point, *box[:, lattice.columns]) + 0.0


def _least_harmful_first(lattice: Lattice, point: Floats, places: Ints) -> list[tuple[int, float]]:
    here, curvature = lattice.touch(point), lattice.hessian.diagonal()
    options = [(int(j), float(end(point[j]))) for j in places for end in (np.floor, np.ceil)]
    if not np.isfinite(here.loss):
        return sorted(options, key=lambda option: abs(option[1]))

    def modelled(option: tuple[int, float]) -> float:
        step = option[1] - point[option[0]]
        return step * (here.gradient[option[0]] + curvature[option[0]] * step / 2)

    def measured(option: tuple[int, float]) -> float:
        return lattice.touch(np.where(np.arange(len(point)) == option[0], option[1], point)).loss

    options.sort(key=modelled)
    return sorted(options[:_ROUNDINGS_TRIED], key=measured) + options[_ROUNDINGS_TRIED:]
