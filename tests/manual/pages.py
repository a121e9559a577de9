"""Run the examples of the README and the manual. `python -m tests.manual.pages` stores the pictures that they draw."""

import io
import re
import shutil
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path

import matplotlib.pyplot as plt

ROOT = Path(__file__).parents[2]
EXAMPLE = re.compile(r"^```py(?:thon)?\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
TEXTS = {page: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}
WITH_EXAMPLES = [page for page in TEXTS if EXAMPLE.search(TEXTS[page])]


def run_examples(page, folder):
    """Run a page's examples in order. Return what each prints, beside what the page shows after it."""
    plt.switch_backend("agg")
    names, outputs = {"__name__": "__main__"}, []
    for example in EXAMPLE.finditer(TEXTS[page]):
        lines_above = "\n" * TEXTS[page].count("\n", 0, example.start(1))  # so that a traceback points into the page
        with chdir(folder), redirect_stdout(io.StringIO()) as printed:
            exec(compile(lines_above + example[1], page, "exec"), names)
        outputs.append((printed.getvalue(), example[2] or ""))
    plt.close("all")
    return outputs


def pictures_of(page):
    return [page.parent / link for link in re.findall(r"!\[[^]]*\]\(([^)]+)\)", TEXTS[page])]


if __name__ == "__main__":
    for page in filter(pictures_of, WITH_EXAMPLES):
        with tempfile.TemporaryDirectory() as folder:
            run_examples(page, folder)
            for picture in pictures_of(page):
                shutil.copy(Path(folder, picture.name), picture)
