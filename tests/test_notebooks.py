"""The notebooks run, and what is stored with them is current."""

import json
import re

import nbformat
import pytest

from tests.notebooks import NOTEBOOKS, execute

pytestmark = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs_of(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def certificates(notebook):
    """Return the status and loss of each result shown. Unlike the card of a tie, they are the same on any machine."""
    shown = "\n".join(output.get("data", {}).get("text/plain", "") for output in outputs_of(notebook))
    return re.findall(r"Result: (\w+), loss ([\d.]+)", shown)


def test_it_runs_and_proves_what_is_stored(path):
    stored = certificates(nbformat.read(path, as_version=4))
    assert stored
    assert certificates(execute(path)) == stored, "The stored outputs are stale. Run `make notebooks`."


def test_it_is_stored_as_one_clean_run(path):
    notebook = nbformat.read(path, as_version=4)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    outputs = outputs_of(notebook)
    assert [output for output in outputs if output.output_type == "error" or output.get("name") == "stderr"] == []
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert "site-packages" not in json.dumps(outputs)
    assert "## Exercises" in notebook.cells[-1].source
