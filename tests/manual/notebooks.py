"""Run the course. `python -m tests.manual.notebooks [02 ...]` stores the outputs of all lessons, or those named."""

import shutil
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

COURSE = Path(__file__).parents[2] / "notebooks"
LESSONS = sorted(COURSE.glob("*.ipynb"))


def solutions_to(lesson):
    return COURSE / "solutions" / lesson.name


def read(path):
    return nbformat.read(path, as_version=4)


def execute(notebook, folder=COURSE):
    """Run a notebook in a copy of one of the course's folders, with no record of this machine or of the time."""
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(COURSE, copy, dirs_exist_ok=True)
        client = NotebookClient(notebook, timeout=300, record_timing=False, coalesce_streams=True)
        client.execute(cwd=str(copy / folder.relative_to(COURSE)))
    notebook.metadata.language_info = {"name": "python"}
    return notebook


if __name__ == "__main__":
    for lesson in LESSONS:
        if lesson.name.startswith(tuple(sys.argv[1:]) or ""):
            for path in (lesson, solutions_to(lesson)):
                print(path.relative_to(COURSE), flush=True)
                nbformat.write(execute(read(path), path.parent), path)
