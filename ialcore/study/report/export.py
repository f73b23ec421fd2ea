"""A study's tables as CSV and LaTeX, and its figures as SVG and PDF."""

import re
from pathlib import Path

import pandas as pd

from ialcore._utils.files import FilePath, replacing, write_csv, write_text
from ialcore.plotting.canvas import save_figure
from ialcore.study.report.latex import latex_document, latex_table
from ialcore.study.report.pictures import ACROSS, pictures
from ialcore.study.report.tables import sheets, with_named_orders
from ialcore.study.results import Results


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
    return table.join(conditions.astype("category"), on="dataset", rsuffix="_of_study")


def export_all(study: Results, folder: FilePath) -> list[Path]:
    folder = Path(folder).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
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
    written = []
    for name, text in texts.items():
        written.append(folder / name)
        write_text(written[-1], text)
    for name, table in tables.items():
        written.append(folder / f"{name}.csv")
        with replacing(written[-1]) as file:
            write_csv(with_conditions(study, table), file)
    for dataset, picture in pictures(study):
        stem = re.sub(r"[^\w-]", "_", dataset)[:60]
        if stem != dataset:  # two names may look alike once they are safe
            stem += f"-{list(study.datasets).index(dataset) + 1}"
        name = picture.name if dataset == ACROSS else f"{stem}-{picture.name}"
        for kind in ("svg", "pdf"):
            written.append(folder / f"{name}.{kind}")
            save_figure(picture.figure, written[-1])
            picture.figure.set_layout_engine("none")  # it is laid out, which takes half the time
    return written
