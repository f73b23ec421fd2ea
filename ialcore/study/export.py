"""A study's tables as CSV and LaTeX, and its figures as SVG and PDF."""

import re
from pathlib import Path

import pandas as pd

from ialcore._utils.files import FilePath, replacing, write_csv, write_text
from ialcore.plotting.canvas import save_figure
from ialcore.study.figures import pictures
from ialcore.study.results import Results
from ialcore.study.tables import Sheet, readable, sheets, with_named_orders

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
        "\n": " ",
        "±": r"$\pm$",
        "→": r"$\to$",
        "…": r"\dots{}",
    }
)


def escaped(text: str) -> str:
    """pandas' own escaping leaves out brackets, bars and the signs that these tables use."""
    return text.translate(LATEX)


def latex(sheet: Sheet, conditions: str) -> str:
    table = readable(sheet.table)
    has_words = [re.search("[a-zA-Z]{2}", "".join(table[name])) for name in table]
    align = "".join("l" if words else "r" for words in has_words)
    caption = escaped(f"{sheet.title.rstrip('?')}. {sheet.note} {conditions}.")
    styled = table.style.hide().format(escaped).format_index(escaped, axis="columns")
    rules = ("toprule", "midrule", "bottomrule")  # as \hline, they need no package
    styled.set_table_styles([{"selector": rule, "props": ":hline;"} for rule in rules])
    return styled.to_latex(column_format=align, caption=caption, position_float="centering")


def with_conditions(study: Results, table: pd.DataFrame) -> pd.DataFrame:
    """With the recipe, the metric and the split in every row."""
    conditions = pd.DataFrame({name: study.conditions(name) for name in study.datasets}).T
    conditions = conditions.rename(columns={"split": "splits"})
    if "dataset" in table:
        return table.join(conditions, on="dataset")
    return table.assign(**{name: "; ".join(each.unique()) for name, each in conditions.items()})


def export_all(study: Results, folder: FilePath) -> list[Path]:
    folder = Path(folder).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    written = []
    runs = with_named_orders(study, study.runs, most=None)
    tables = {"runs": runs, "stages": study.by_stage(), "positions": study.by_position()}
    for sheet in sheets(study):
        tables[sheet.name] = sheet.table
        written.append(folder / f"{sheet.name}.tex")
        write_text(written[-1], latex(sheet, ". ".join(map(study.caption, study.datasets))))
    for name, table in tables.items():
        written.append(folder / f"{name}.csv")
        with replacing(written[-1]) as file:
            write_csv(with_conditions(study, table), file)
    for dataset, picture in pictures(study):
        stem = re.sub(r"[^\w-]", "_", dataset)[:60]
        if stem != dataset:  # two names may look alike once they are safe
            stem += f"-{list(study.datasets).index(dataset) + 1}"
        for kind in ("svg", "pdf"):
            written.append(folder / f"{stem}-{picture.name}.{kind}")
            save_figure(picture.figure, written[-1])
    return written
