"""What a result keeps of its search, so that a later solve of the same model can go on from there."""

from typing import Any, NamedTuple

from slimpyomo.drivers.core.search import Search
from slimpyomo.errors import InputError

_REMEDY = "Its bound says nothing about this one. To keep its card, pass that as start= instead."


class Checkpoint(NamedTuple):
    model: str  # the standard form's fingerprint
    best: Any
    bound: float
    bound_source: str
    objected_to: tuple[Any, ...]  # the candidates that lazy rules rejected or cut off
    objections: frozenset[Any]
    work: Any  # from `Search.open_work`

    @classmethod
    def of(cls, search: Search) -> "Checkpoint":
        assert search.best is not None
        feasibility, work = search.feasibility, None if search.is_proved else search.open_work()
        found = search.best.candidate, search.bound, search.bound_source
        return cls(
            search.standard_form.fingerprint, *found, tuple(feasibility.objected_to), feasibility.objections, work
        )

    def restore(self, search: Search) -> None:
        """Give a search the saved incumbent, bound and open nodes, if its model is the same.

        The fingerprint cannot cover lazy rules, which are code. So the bound is taken over only if they accept the
        incumbent again, and repeat every rejection and cut that it rests on.
        """
        if self.model != search.standard_form.fingerprint:
            raise InputError(f"resume= is the result of another model, or of this one before a change. {_REMEDY}")
        search.steps.insert(0, "resume")
        is_accepted = search.complete(self.best) is not None
        search.offer(self.best)
        for candidate in self.objected_to:
            if search.clock.expired:
                return
            search.complete(candidate)
        if not (is_accepted and self.objections <= search.feasibility.objections):
            raise InputError(f"resume= is the result of a model whose LazyConstraint answered otherwise. {_REMEDY}")
        search.raise_bound(self.bound, self.bound_source)
        if self.work is not None:
            search.take_up(self.work)
