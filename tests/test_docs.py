"""Every Python example in the README and the manual runs, and prints what the page shows after it."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"^```py(?:thon)?\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
TEXTS = {page: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("page", [page for page in TEXTS if EXAMPLE.search(TEXTS[page])], ids=lambda page: page.stem)
def test_the_examples_run_in_order(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    names = {"__name__": "__main__"}
    for example in EXAMPLE.finditer(TEXTS[page]):
        lines_above = "\n" * TEXTS[page].count("\n", 0, example.start(1))  # so that a traceback points into the page
        exec(compile(lines_above + example[1], page, "exec"), names)
        printed = capsys.readouterr().out.splitlines()
        assert [line for line in (example[2] or "").splitlines() if line not in printed] == []
    plt.close("all")
