import pytest

from slimpyomo.cli import main
from tests.data.patients import patients

X, y = patients()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Return a function that runs the command in a folder with the table t.csv."""
    monkeypatch.chdir(tmp_path)
    X.join(y).to_csv("t.csv", index=False)

    def run(*arguments, code=0):
        returned = main(arguments)
        output = capsys.readouterr()
        assert returned == code, output.err
        return output

    return run
