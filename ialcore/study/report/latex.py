"""Tables as LaTeX, and a document that shows them all."""

import re
from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from ialcore.study.captions import in_one_line
from ialcore.study.report.tables import Sheet, readable
from ialcore.study.results import Results

MOST_ROWS = 30  # of a table that floats; a longer one breaks across pages
LONG_TEXT = 32  # a column with more characters wraps
SIGNS = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ≤≥≠≈∞√∑"  # that pdflatex does not take as they are
SIGN_NAMES = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho
    sigma tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega leq geq
    neq approx infty surd sum"""
LATEX = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        **{sign: "{" + sign + "}" for sign in "[]*"},  # would extend a row's \\
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        **dict.fromkeys(map(chr, range(32)), " "),
        "±": r"$\pm$",
        "→": r"$\to$",
        "…": r"\dots{}",
        **{sign: f"$\\{name}$" for sign, name in zip(SIGNS, SIGN_NAMES.split(), strict=True)},
    }
)


def escaped(text: str) -> str:
    """pandas' own escaping leaves out brackets, bars and the signs that these tables use."""
    return text.translate(LATEX)


def shared_conditions(study: Results, datasets: Iterable[str]) -> str:
    """Data sets that were run alike are named together, and without their sizes if they can be."""
    datasets = list(datasets)
    alike = defaultdict(list)
    for name in datasets:
        conditions = study.conditions(name)
        if len(datasets) > 1 and not re.search("subsample|group", conditions["data"]):
            conditions["data"] = ""
        alike[in_one_line(conditions)].append(name)
    return " ".join(f"{', '.join(names)}: {text}." for text, names in alike.items())


def alignment(cells: pd.Series) -> str:
    if cells.str.len().max() > LONG_TEXT:
        return r"p{0.17\linewidth}"
    return "l" if re.search("[a-zA-Z]{2}", "".join(cells)) else "r"


def latex_table(study: Results, sheet: Sheet) -> str:
    table = readable(study, sheet.table)
    present = set(sheet.table.get("dataset", study.datasets))
    conditions = shared_conditions(study, (name for name in study.datasets if name in present))
    title = sheet.title if sheet.title.endswith("?") else f"{sheet.title}."
    styled = table.style.hide().format(escaped).format_index(escaped, axis="columns")
    rules = ("toprule", "midrule", "bottomrule")  # as \hline, they need no package
    styled.set_table_styles([{"selector": rule, "props": ":hline;"} for rule in rules])
    options = {
        "column_format": "".join(alignment(cells) for _, cells in table.items()),
        "caption": (escaped(f"{title} {sheet.note} {conditions}"), escaped(sheet.title)),
    }
    with pd.option_context("styler.render.max_elements", table.size + 1):
        if len(table) <= MOST_ROWS:
            return str(styled.to_latex(position_float="centering", **options))
        long = styled.to_latex(environment="longtable", **options)
    return f"% needs \\usepackage{{longtable}}\n{long}"


def latex_document(tables: Iterable[str]) -> str:
    """From the tables' file names."""
    lines = [
        r"\documentclass{article}",
        r"\usepackage[a4paper,landscape,margin=15mm]{geometry}",
        r"\usepackage{longtable}",
        r"\setlength{\LTcapwidth}{\textwidth}",
        r"\setlength{\tabcolsep}{4pt}",
        r"\begin{document}",
        *(rf"\input{{{name}}}\clearpage" for name in tables),
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"
