"""Every public object describes its parameters and its result, and has an example that runs by itself."""

import doctest
import importlib
import inspect
import re

import matplotlib.pyplot as plt
import pytest

from tests.manual.pages import ROOT, TEXTS

MODULES = ["", ".models", ".constraints", ".solvers", ".evaluation", ".evaluation.bounds", ".testing"]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (importlib.import_module(f"slimpyomo{path}") for path in MODULES)
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}
# The package's own parts call these methods, and the manual leaves them out.
PLUMBING = re.search(r'"!\^\((.+)\)\$"', (ROOT / "mkdocs.yml").read_text())[1].split("|")
METHODS = {
    method.__qualname__: method
    for thing in filter(inspect.isclass, PUBLIC.values())
    for name, method in inspect.getmembers(thing, inspect.isfunction)
    if method.__module__.startswith("slimpyomo") and not name.startswith("_") and name not in PLUMBING
}


def faults(thing, needs_example=True):
    """List what a NumPy docstring lacks. That of a base class does not count."""
    _, *parts = re.split(r"^(\w+)\n-{3,}\n", inspect.cleandoc(thing.__doc__ or ""), flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    entries = re.findall(r"^\S[^:\n]*", sections.get("Parameters", "") + sections.get("Attributes", ""), re.MULTILINE)
    described = {name.strip("* ") for entry in entries for name in entry.split(",")}
    has_signature = inspect.isfunction(thing) or inspect.isfunction(thing.__init__) or inspect.isfunction(thing.__new__)
    parameters = inspect.signature(thing).parameters if has_signature else ()
    lacking = [name for name in parameters if name not in {*described, "self", "args", "kwargs"} and name[0] != "_"]
    if inspect.isfunction(thing) and thing.__annotations__["return"] is not None and "Returns" not in sections:
        lacking.append("Returns")
    if needs_example and ">>> " not in sections.get("Examples", ""):
        lacking.append("Examples")
    return lacking


def test_a_thin_docstring_is_noticed():
    def thin(rows: int, columns: int) -> int:
        """Count cells.

        Parameters
        ----------
        rows : int
            As many as the columns.
        """

    assert faults(thin) == ["columns", "Returns", "Examples"]


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_object_is_described(name):
    assert faults(PUBLIC[name]) == []


@pytest.mark.parametrize("name", METHODS)
def test_a_public_method_is_described(name):
    assert faults(METHODS[name], needs_example=False) == []


def test_the_manual_lists_every_public_module():
    assert {f"slimpyomo{path}" for path in MODULES} == set(
        re.findall(r"^::: (\S+)", "".join(TEXTS.values()), re.MULTILINE)
    )


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_prints_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("slimpyomo.solvers.registry._registered", {})
    plt.switch_backend("agg")
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {"__name__": "__main__"}, name, None, 0)
    failed, tried = doctest.DocTestRunner(verbose=False).run(example)
    plt.close("all")
    assert tried
    assert not failed
