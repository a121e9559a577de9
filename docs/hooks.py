"""MkDocs hooks, which let the same Markdown serve in the repository and as a site that needs no network."""

import html
import logging
import re
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert
from mkdocs.structure.files import File, Files

MANUAL = Path(__file__).resolve().parent
log = logging.getLogger("mkdocs.hooks")


def on_files(files: Files, config: Any) -> Files:
    """Make the README the home page."""
    readme = (MANUAL.parent / "README.md").read_text(encoding="utf-8")
    moved = re.sub(r"\]\((?!\w+:|#)", "](../", readme).replace("](../docs/", "](")
    files.append(File.generated(config, "index.md", content=moved))
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    """Keep only the text of a link to a file of the repository that the site does not hold."""

    def unlink(link: re.Match[str]) -> str:
        target = (MANUAL / page.file.src_uri).parent.joinpath(link[2]).resolve()
        if target.is_relative_to(MANUAL):
            return link[0]
        if not target.exists():
            log.warning("%s links to %s, which does not exist.", page.file.src_uri, link[2])
        return link[1]

    return re.sub(r"\[([^]]+)\]\((\.\./[^)#]+)[^)]*\)", unlink, markdown)


def on_page_content(content: str, page: Any, **_: Any) -> str:
    """Turn LaTeX into MathML, which browsers draw without a script."""

    def mathml(formula: re.Match[str]) -> str:
        markup = convert(html.unescape(formula[2]), display="block" if formula[1] == "div" else "inline")
        if unknown := re.findall(r"\\[A-Za-z]+", markup):
            log.warning("%s has LaTeX that cannot be converted: %s", page.file.src_uri, ", ".join(unknown))
        return markup

    return re.sub(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', mathml, content, flags=re.DOTALL)
