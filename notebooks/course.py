"""Check your answer to an exercise: `check("1.3", 0.04)`."""

import numbers
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

ANSWERS = tomllib.loads((Path(__file__).parent / "solutions" / "answers.toml").read_text(encoding="utf-8"))


def check(exercise: str, answer: Any) -> None:
    """Print whether the answer is right, and a hint if it is not."""
    if exercise not in ANSWERS:
        raise ValueError(f'There is no exercise {exercise!r}. Give the lesson and the exercise as text, such as "1.3".')
    key = ANSWERS[exercise]
    if answer is ...:
        print(f"{exercise} has no answer yet. It asks for {_kind_of(key['answer'])}.")
    elif _kind_of(answer) != _kind_of(key["answer"]):
        print(f"{exercise} asks for {_kind_of(key['answer'])}, but you gave {_kind_of(answer)}.")
    elif _agrees(answer, key["answer"], key.get("within", 0)):
        print(f"{exercise} is right.")
    else:
        print(f"{exercise} is not right yet. {key['hint']}")


def _kind_of(value: Any) -> str:
    kinds = {str: "a name", bool | np.bool_: "True or False", numbers.Real: "a number", Iterable: "a list"}
    return next((name for kind, name in kinds.items() if isinstance(value, kind)), "something else")


def _agrees(given: Any, right: Any, within: float) -> bool:
    if isinstance(right, str):
        return str(given).strip().casefold() == right.casefold()
    if isinstance(right, list):
        given = list(given)
        return len(given) == len(right) and all(any(_agrees(one, part, within) for one in given) for part in right)
    return _kind_of(given) == _kind_of(right) and abs(given - right) <= within + 1e-9
