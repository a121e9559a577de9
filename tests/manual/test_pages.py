"""Every Python example in the README and the manual runs, and prints and draws what the page shows."""

import pytest

from tests.manual.pages import WITH_EXAMPLES, pictures_of, run_examples


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.stem)
def test_the_examples_run_in_order(page, tmp_path):
    for printed, shown in run_examples(page, tmp_path):
        lines = {line.rstrip() for line in printed.splitlines()}
        assert [line for line in shown.splitlines() if line not in lines] == []
    assert [picture for picture in pictures_of(page) if not (tmp_path / picture.name).exists()] == []
