"""A card's printed form as Markdown and as LaTeX. A user's text stays text in both."""

import re
from collections.abc import Sequence

from slimpyomo.cards.layout import Grid, Section

# Entities, because not every Markdown reader honours a backslash before these.
_MARKDOWN = {character: f"\\{character}" for character in "\\`*_[]|#"} | {
    "&": "&amp;",
    "<": "&lt;",
    "$": "&#36;",
    "~": "&#126;",
}
_OPENS_A_BLOCK = re.compile(r"^(\d*)([-+=>]|(?<=\d)[.)])")

_LATEX = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",  # after a line break, these two would be read as its options
    "*": "{*}",
    "\u2264": r"$\leq$",
    "\u2265": r"$\geq$",
}
_STARTS_A_LIGATURE = re.compile(r"([-,])(?=\1)")


def as_markdown(parts: Sequence[Section]) -> str:
    blocks = [
        "  \n".join(map(_markdown_line, part.splitlines())) if isinstance(part, str) else _markdown_table(part)
        for part in parts
    ]
    return "### " + "\n\n".join(blocks) + "\n"


def as_latex(parts: Sequence[Section]) -> str:
    """Render a fragment that needs no package."""
    title, *rest = (
        "\\\\\n".join(_latex(line) or "~" for line in part.splitlines()) if isinstance(part, str) else _tabular(part)
        for part in parts
    )
    return "\n\n\\medskip\n".join(f"\\noindent {block}" for block in (f"\\textbf{{{title}}}", *rest)) + "\n"


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).strip()


def _markdown(text: str) -> str:
    return _one_line(text).translate(str.maketrans(_MARKDOWN))


def _markdown_line(line: str) -> str:
    return _OPENS_A_BLOCK.sub(lambda found: f"{found[1]}&#{ord(found[2])};", _markdown(line))


def _markdown_table(grid: Grid) -> str:
    header, *rows = ([_markdown(cell) for cell in row] for row in (grid.header, *grid.rows))
    rule = [":--" if k < grid.labels else "--:" for k in range(len(header))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))


def _latex(text: str) -> str:
    return _STARTS_A_LIGATURE.sub(r"\1{\\kern0pt}", _one_line(text).translate(str.maketrans(_LATEX)))


def _tabular(grid: Grid) -> str:
    header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in (grid.header, *grid.rows))
    sides = "l" * grid.labels + "r" * (len(grid.header) - grid.labels)
    return "\n".join(
        [f"\\begin{{tabular}}{{{sides}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    )
