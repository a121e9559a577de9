"""A mapping that cannot be changed, since a card's counts and certificate hold for its points as they were."""

from typing import Any, NoReturn

from slimpyomo.errors import InputError


class _CannotChange(InputError, TypeError):
    """Python's own read-only mappings raise a TypeError."""


class Frozen(dict[Any, Any]):
    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise _CannotChange("A card cannot be changed. Make a new one, with dataclasses.replace(card, points=...).")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Frozen, (dict(self),)
