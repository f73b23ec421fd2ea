"""A study's tables as CSV and LaTeX, and its figures as SVG and PDF."""

import re
from functools import partial
from pathlib import Path

import pandas as pd

from ialcore._utils.files import FilePath, replacing, write_csv, write_text
from ialcore._utils.outputs import ExportFolder
from ialcore.plotting.canvas import save_figure
from ialcore.study.report.latex import latex_document, latex_table
from ialcore.study.report.pictures import ACROSS, pictures
from ialcore.study.report.tables import SHEETS, sheets, with_named_orders
from ialcore.study.results import Results

TABLES = "|".join(["runs", "stages", "positions", "curves", *SHEETS])
FIGURES = r"ranks\w*|.*-(errors|stages|positions|models|curves|time)"
FILE_NAME = re.compile(
    rf"({TABLES})\.(csv|tex)|all\.tex|plan-\d+\.toml|({FIGURES})(-\d+)?\.(svg|pdf)"
)


def checked_folder(path: FilePath, overwrite: bool) -> ExportFolder:
    """Refuses a folder in which any export could replace a file of the user's."""
    folder = ExportFolder(path, overwrite)
    for file in sorted(folder.path.glob("*")):
        if FILE_NAME.fullmatch(file.name):
            folder.check(file.name)
    return folder


def with_conditions(study: Results, table: pd.DataFrame) -> pd.DataFrame:
    """With the recipe, the metric, the splits and the data in every row."""
    conditions = pd.DataFrame({name: study.conditions(name) for name in study.datasets}).T
    if "recipe" in table:
        settings = {name: recipe["description"] for name, recipe in study.recipes.items()}
        table = table.assign(settings=table["recipe"].astype("category").map(settings))
        conditions = conditions.drop(columns="recipe")
    conditions = conditions.rename(columns={"split": "splits"})
    conditions = conditions.loc[:, (conditions != "").any()]
    if "dataset" not in table:
        return table.assign(**{name: "; ".join(each.unique()) for name, each in conditions.items()})
    conditions = conditions.rename(columns={name: f"{name}_of_study" for name in table})
    return table.join(conditions.astype("category"), on="dataset")


def write_table(path: Path, table: pd.DataFrame) -> None:
    with replacing(path) as file:
        write_csv(table, file)


def export_all(study: Results, path: FilePath, overwrite: bool) -> list[Path]:
    folder = checked_folder(path, overwrite)
    runs = with_named_orders(study, study.runs, most=None)
    tables = {"runs": runs, "stages": study.by_stage(), "positions": study.by_position()}
    if len(curves := study.curves()):
        tables["curves"] = curves
    texts = {}
    for sheet in sheets(study):
        tables[sheet.name] = sheet.table
        texts[f"{sheet.name}.tex"] = latex_table(study, sheet)
    texts["all.tex"] = latex_document(texts)
    for position, plan in enumerate(study.settings["plans"], 1):
        texts[f"plan-{position}.toml"] = plan
    for name, text in texts.items():
        folder.write(name, partial(write_text, text=text))
    for name, table in tables.items():
        folder.write(f"{name}.csv", partial(write_table, table=with_conditions(study, table)))
    for dataset, picture in pictures(study):
        stem = re.sub(r"[^\w-]", "_", dataset)[:60]
        if stem != dataset:  # two names may look alike once they are safe
            stem += f"-{list(study.datasets).index(dataset) + 1}"
        name = picture.name if dataset == ACROSS else f"{stem}-{picture.name}"
        for kind in ("svg", "pdf"):
            folder.write(f"{name}.{kind}", partial(save_figure, picture.figure))
            picture.figure.set_layout_engine("none")  # it is laid out, which takes half the time
    return folder.written
