"""The lessons and their solutions run, what is stored with them is current, and the check of an answer can fail."""

import json
import re
import runpy

import numpy as np
import pytest
from nbformat.v4 import new_output

from tests.manual.notebooks import COURSE, LESSONS, execute, read, solutions_to

each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
course = runpy.run_path(COURSE / "course.py")
ANSWERS = course["ANSWERS"]


def outputs_of(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def complaints(notebook):
    return [out for out in outputs_of(notebook) if out.output_type == "error" or out.get("name") == "stderr"]


def certificates(notebook):
    """Return the status and loss of each result shown. Unlike the card of a tie, they are the same on any machine."""
    shown = "\n".join(output.get("data", {}).get("text/plain", "") for output in outputs_of(notebook))
    return re.findall(r"Result: (\w+), (?:loss|objective) ([\d.]+)", shown)


def solved(notebook):
    printed = "\n".join(output.get("text", "") for output in outputs_of(notebook))
    return re.findall(r"^(\d+\.\d+) is right\.$", printed, re.MULTILINE)


def exercises_of(lesson):
    (listed,) = (cell.source for cell in read(lesson).cells if cell.source.startswith("## Exercises"))
    return [f"{int(lesson.name[:2])}.{number}" for number in re.findall(r"^(\d+)\. ", listed, re.MULTILINE)]


@each_lesson
def test_a_lesson_proves_what_is_stored_and_its_solutions_are_right(lesson):
    notebook, solutions = read(lesson), read(solutions_to(lesson))
    stored = certificates(notebook) + certificates(solutions)
    assert solutions.cells[1].source.endswith(f"%run ../{lesson.name}")
    notebook.cells += solutions.cells[2:]  # which spares a second run of the lesson
    execute(notebook)
    assert stored
    assert certificates(notebook) == stored, "The stored outputs are stale. Run `make notebooks`."
    assert solved(notebook) == exercises_of(lesson)


@each_lesson
def test_both_are_stored_as_one_clean_run(lesson):
    for notebook in map(read, (lesson, solutions_to(lesson))):
        counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
        assert counts == list(range(1, len(counts) + 1))
        assert complaints(notebook) == []
        assert "site-packages" not in json.dumps(outputs_of(notebook))
    assert any("image/png" in output.get("data", {}) for output in outputs_of(read(lesson)))
    assert solved(read(solutions_to(lesson))) == exercises_of(lesson)


def test_a_stored_error_is_noticed():
    notebook = read(LESSONS[0])
    notebook.cells[1]["outputs"] = [new_output("error", ename="KeyError")]
    assert complaints(notebook)


def test_each_answer_belongs_to_an_exercise():
    assert list(ANSWERS) == [exercise for lesson in LESSONS for exercise in exercises_of(lesson)]


def test_a_near_miss_gets_the_hint(capsys):
    for exercise, key in ANSWERS.items():
        right = key["answer"]
        miss = right * 2 if isinstance(right, str | list) else right + 1.1 * key.get("within", 0.01)
        course["check"](exercise, miss)
        assert capsys.readouterr().out == f"{exercise} is not right yet. {key['hint']}\n"


@pytest.mark.parametrize(
    ("exercise", "answer", "verdict"),
    [
        ("5.1", np.array([75.0, 70.0]), "is right"),
        ("7.4", {"MIN_TPR", "max_fpr "}, "is right"),
        ("5.1", ["70", None], "is not right"),
        ("2.2", True, "asks for a number"),
        ("2.2", "1", "asks for a number"),
        ("2.2", np.nan, "is not right"),
        ("2.2", ..., "has no answer yet"),
    ],
)
def test_an_answer_is_read_as_a_student_would_give_it(exercise, answer, verdict, capsys):
    course["check"](exercise, answer)
    assert verdict in capsys.readouterr().out


def test_an_unknown_exercise_is_refused():
    with pytest.raises(ValueError, match="as text"):
        course["check"](1.1, 0)
