import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest


@pytest.mark.parametrize(
    ("page", "written"), [("baselines", set()), ("cards", {"card.json"}), ("evaluation", {"report.html", "sizes.png"})]
)
def test_the_examples_run(page, written, tmp_path, monkeypatch):
    text = (Path(__file__).parents[2] / "docs" / f"{page}.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    plt.close("all")
    assert {path.name for path in tmp_path.iterdir()} == written
