"""The public benchmark tables. They are not part of the project, so a test that needs one skips without it."""

from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "data"


def public_file(name):
    if not (FOLDER / name).exists():
        pytest.skip("the public tables are not beside the checkout")
    return FOLDER / name
