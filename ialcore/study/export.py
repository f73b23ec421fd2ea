"""A study's tables as CSV and LaTeX, and its figures as SVG and PDF."""

import re
from pathlib import Path

import pandas as pd

from ialcore._utils.files import FilePath, replacing, write_csv, write_text
from ialcore.plotting.canvas import save_figure
from ialcore.study.figures import pictures
from ialcore.study.results import Results
from ialcore.study.tables import Sheet, order_in_words, readable, sheets

LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        **{character: "{" + character + "}" for character in "[]*"},  # would extend a row's \\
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
    align = "".join("l" if re.search("[a-zA-Z]{2}", "".join(table[c])) else "r" for c in table)
    caption = f"{sheet.title.rstrip('?')}. {sheet.note} {conditions}."
    styled = table.style.hide().format(escaped).format_index(escaped, axis="columns")
    rules = [
        {"selector": name, "props": ":hline;"} for name in ("toprule", "midrule", "bottomrule")
    ]
    styled.set_table_styles(rules)  # these need no package
    return styled.to_latex(
        column_format=align, caption=escaped(caption), position_float="centering"
    )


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
    orders = zip(study.runs["dataset"], study.runs["order"], strict=True)
    tables = {
        "runs": study.runs.assign(
            order=[order_in_words(study, *pair, most=None) for pair in orders]
        ),
        "stages": study.by_stage(),
        "positions": study.by_position(),
    }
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
