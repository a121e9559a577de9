import re
from pathlib import Path

from slimpyomo.cli import main

README = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")


def test_the_example_proves_a_card(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"```python\n(.*?)```", README, re.DOTALL)[1], names)
    assert names["result"].status == "optimal"
    assert sum(name.startswith("worst") for name in names["result"].scorecard.points) <= 1


def test_the_card_shown_is_what_the_demo_prints(capsys):
    assert main(["demo"]) == 0
    printed = capsys.readouterr().out.splitlines()
    assert all(line in printed for line in re.search(r"```text\n(.*?)```", README, re.DOTALL)[1].splitlines())
