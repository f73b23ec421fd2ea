"""The reference has every public name, and the docstrings describe every public parameter."""

import ast
import inspect
import re
from pathlib import Path

import pytest

import ialcore
from ialcore import core

PAGES = sorted((Path(__file__).parents[1] / "docs" / "api").glob("*.rst"))
ENTRY = re.compile(r"^\.\. (?:auto\w+|data):: (\w+)(\(\))?\n((?:   :.*\n)*)", re.MULTILINE)
ENTRIES = {
    name: (core if page.stem == "core" else ialcore, bool(is_result), options)
    for page in PAGES
    for name, is_result, options in ENTRY.findall(page.read_text("utf-8"))
}
STUBS = {
    node.name: node
    for path in Path(core.__file__).parent.glob("*.pyi")
    for node in ast.parse(path.read_text("utf-8")).body
    if isinstance(node, ast.ClassDef | ast.FunctionDef)
}


def stub_of(owner, method=None):
    """Compiled code does not tell its parameters, so they come from its stub, if it has one."""
    if not inspect.isclass(owner):
        return STUBS.get(owner.__name__)
    wanted = [method] if method else ["__init__", "__new__"]
    nodes = (
        n for base in owner.__mro__ if base.__name__ in STUBS for n in STUBS[base.__name__].body
    )
    return next((node for node in nodes if getattr(node, "name", None) in wanted), None)


def parameters(owner, method=None):
    if stub := stub_of(owner, method):
        names = {node.arg for node in ast.walk(stub.args) if isinstance(node, ast.arg)}
    else:
        names = set(inspect.signature(getattr(owner, method) if method else owner).parameters)
    return names - {"self", "cls"}


def described(thing):
    """The names that head an entry with some text, in the section Parameters."""
    text = inspect.cleandoc(thing.__doc__).partition("Parameters\n----------\n")[2]
    section = re.split(r"^\w+\n-+$", text, flags=re.MULTILINE)[0]
    heads = re.findall(r"^(\S.*)\n    \S", section, re.MULTILINE)
    return {name.strip(" *") for head in heads for name in head.partition(" : ")[0].split(",")}


def own_members(kind, options):
    """Methods and properties that are not scikit-learn's or Python's, nor left out by the page."""
    excluded = re.findall(r"\w+", options.partition(":exclude-members:")[2].partition("\n")[0])
    ours = [base for base in kind.__mro__ if base.__module__.startswith("ialcore.")]
    for name in sorted({name for base in ours for name in vars(base)}.difference(excluded)):
        member = getattr(kind, name, None)
        is_shown = inspect.isroutine(member) or isinstance(member, property)
        if is_shown and not re.fullmatch(r"_.*|set_\w+_request", name):
            yield name, member


def test_the_reference_has_every_public_name():
    public = {(ialcore, name) for name in ialcore.__all__ if name != "core"}
    public |= {(core, name) for name in core.__all__}
    assert {(module, name) for name, (module, *_) in ENTRIES.items()} == public


@pytest.mark.parametrize("name", ENTRIES)
def test_every_parameter_is_described(name):
    module, is_result, options = ENTRIES[name]
    thing = getattr(module, name)
    if not callable(thing):
        return
    assert thing.__doc__
    if not is_result and thing is not core.Cancelled:
        assert described(thing) == parameters(thing)
    for method, member in own_members(thing, options) if inspect.isclass(thing) else ():
        assert member.__doc__, f"{method} has no docstring"
        if callable(member):
            assert described(member) == parameters(thing, method), method
