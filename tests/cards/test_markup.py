import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from slimpyomo.cards import markup
from slimpyomo.cards.scorecard import Scorecard
from tests.cards.examples import AWKWARD_NAMES, card_of_kind


def rendered(markdown):
    html = MarkdownIt("commonmark", {"html": True}).enable(["table", "strikethrough"]).render(markdown)
    return ElementTree.fromstring(f"<body>{html}</body>")


def squeezed(text):
    return "".join(text.split())


@pytest.mark.parametrize("kind", Scorecard.KINDS)
def test_markdown_renders_as_the_printed_card(kind):
    card = replace(card_of_kind(kind, AWKWARD_NAMES), classes=("~~no~~", "<b>yes</b> #"))
    page = rendered(card.to_markdown())
    expected = [
        part if isinstance(part, str) else "".join(cell for row in (part.header, *part.rows) for cell in row)
        for part in card.sections()
    ]
    assert [squeezed("".join(block.itertext())) for block in page] == list(map(squeezed, expected))
    assert {node.tag for node in page.iter()} <= {"body", "h3", "p", "br", "table", "thead", "tbody", "tr", "th", "td"}
    assert all(name in "".join(page.itertext()) for name in AWKWARD_NAMES)


@pytest.mark.parametrize("line", ["- a", "+ a", "1. a", "2) a", "> a", "===", "---", "# a", "    a", "```"])
def test_a_line_of_markdown_opens_no_block(line):
    _, paragraph = rendered(markup.as_markdown(["Title", f"first\n{line}"]))
    assert "".join(paragraph.itertext()) == f"first\n{line.strip()}"


def test_a_line_break_in_a_name_stays_in_its_cell():
    page = rendered(card_of_kind("risk", ["two\n\nlines"]).to_markdown())
    assert next(page.iter("td")).text == "two lines"


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext")
@pytest.mark.parametrize("kind", Scorecard.KINDS)
def test_latex_prints_names_as_they_are(kind, tmp_path):
    body = card_of_kind(kind, [*AWKWARD_NAMES, "*first", "two\n\nlines"]).to_latex()
    # The typewriter font has a glyph for every ASCII character, so that the text can be read back.
    (tmp_path / "card.tex").write_text(rf"\documentclass{{article}}\begin{{document}}\tt\tiny {body}\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "-no-shell-escape", "card"], cwd=tmp_path, check=True, input=b"")
    text = subprocess.run(["pdftotext", "-raw", "card.pdf", "-"], cwd=tmp_path, check=True, capture_output=True).stdout
    for name in ("<script>", "=1+1", 'a"; --', "50% & #1", "$a$ or $", "[link](x) | *b*", "*first", "two lines"):
        assert squeezed(name) in squeezed(text.decode())
