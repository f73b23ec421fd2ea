"""Sphinx's settings. From the project's folder: sphinx-build -W docs site"""

import ast
import inspect
import re
import sys
from functools import cache
from pathlib import Path

DOCS = Path(__file__).resolve().parent
# The source folder has no compiled modules, so the installed package must be found in its place.
sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != DOCS.parent]

import ialcore  # noqa: E402
from ialcore import core  # noqa: E402

project = "ialcore"
release = ialcore.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
default_role = "py:obj"  # a name in backticks links to its entry, if it has one
smartquotes_action = "D"  # dashes only, so that quoted values can be copied into code
myst_heading_anchors = 3

autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator, BaseException, tuple",  # all but those of these classes
}
autodoc_member_order = "groupwise"
autodoc_typehints = "none"  # the docstrings give the types in words
toc_object_entries_show_parents = "hide"
napoleon_google_docstring = False
napoleon_use_param = napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]

html_theme = "furo"
html_title = f"ialcore {release}"
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_copy_source = html_show_copyright = False

# Those that hold others come first.
DEFAULT_SETTINGS = (core.Growth, core.Objective, core.Rprop, core.Schedule, ialcore.Shares)
# In place of scikit-learn's own text, which refers to its manual and needs MathJax.
SCORES = {
    "ClassifierMixin.score": "the accuracy, which is the share of rows that are predicted right",
    "RegressorMixin.score": "the coefficient of determination, R², where 1 is perfect",
}


def skip_member(app, what, name, member, skip, options):
    """Only methods and properties get entries; a class's own docstring describes its fields."""
    if re.fullmatch(r"set_\w+_request|get_metadata_routing", name):  # scikit-learn's
        return True
    return None if inspect.isroutine(member) or isinstance(member, property) else True


def shorten_score(app, what, name, member, options, lines):
    if meaning := SCORES.get(getattr(member, "__qualname__", None)):
        lines[:] = [
            f"Return {meaning}.",
            "",
            ":Parameters: **X, y, sample_weight** -- The rows to judge, their true targets and any",
            "    weights, as for `fit`.",
            "",
        ]


@cache
def stub_signatures():
    """Those of the compiled classes and functions, by their names within ialcore.core."""
    found = {}
    for path in Path(core.__file__).parent.glob("*.pyi"):
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.FunctionDef):
                found[node.name] = without_types(node.args)
            elif isinstance(node, ast.ClassDef):
                for method in node.body:
                    if isinstance(method, ast.FunctionDef):
                        del method.args.args[0]  # self
                        is_maker = method.name in ("__init__", "__new__")
                        name = node.name if is_maker else f"{node.name}.{method.name}"
                        found[name] = without_types(method.args)
    return found


def without_types(arguments):
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    return f"({ast.unparse(arguments)})"


def brief_signature(app, what, name, member, options, signature, returns):
    """Cython gives C types or no signature at all, and default settings spell out every field."""
    if what not in ("class", "function", "method"):
        return None
    if name.startswith("ialcore.core."):
        names = [name.removeprefix("ialcore.core.")]
        names += [base.__name__ for base in getattr(member, "__mro__", ())]
        for each in names:
            if each in stub_signatures():
                return stub_signatures()[each], None
    if what == "class" and signature:
        for settings in DEFAULT_SETTINGS:
            signature = signature.replace(repr(settings()), f"{settings.__name__}()")
    return signature, None


def hold_signatures(app, page, source):
    """Autodoc can only replace a signature, so a compiled class that tells none gets a blank."""

    def entry(found):
        kind = getattr(core, found[1])
        is_told = kind.__doc__.startswith(f"{kind.__name__}(")
        is_compiled = not inspect.getfile(kind).endswith(".py")
        return f"{found[0]}()" if is_compiled and not is_told else found[0]

    if page == "api/core":
        source[0] = re.sub(r"autoclass:: (\w+)", entry, source[0])


def link_folders(app, page, source):
    """A site cannot show a folder, so a link to one becomes links to its files."""

    def files_of(link):
        folder = (DOCS / page).parent / link[2]
        if not folder.is_dir():
            return link[0]
        names = sorted(path.name for path in folder.iterdir() if path.is_file())
        return f"`{link[1]}` ({', '.join(f'[{name}]({link[2]}/{name})' for name in names)})"

    source[0] = re.sub(r"\[([^]]+)\]\((\.\./[^)#]+)\)", files_of, source[0])


def setup(app):
    app.connect("autodoc-skip-member", skip_member)
    app.connect("autodoc-process-docstring", shorten_score)
    app.connect("autodoc-process-signature", brief_signature)
    app.connect("source-read", hold_signatures)
    app.connect("source-read", link_folders)
