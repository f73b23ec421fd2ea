"""The self-contained HTML report."""

from base64 import b64encode
from collections import defaultdict
from importlib.resources import files
from io import BytesIO
from pathlib import Path

import pandas as pd

from ialcore._utils.files import FilePath, write_text
from ialcore._utils.messages import optional
from ialcore.plotting.canvas import Figure
from ialcore.study.captions import is_given
from ialcore.study.report.findings import findings
from ialcore.study.report.pictures import pictures
from ialcore.study.report.tables import Sheet, part_of, readable, sheets
from ialcore.study.results import Results

WHOLE = ("overview", "failures")  # shown once, although they have a row for each data set
MOST_ROWS = 1000


def embedded(figure: Figure) -> str:
    """As an image, an SVG can run nothing and load nothing."""
    buffer = BytesIO()
    with optional("matplotlib").rc_context({"svg.fonttype": "none", "svg.hashsalt": "ialcore"}):
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + b64encode(buffer.getvalue()).decode()


def write_report(study: Results, path: FilePath) -> Path:
    jinja2 = optional("jinja2")
    every = {sheet.name: sheet for sheet in sheets(study)}
    is_whole = {key: key in WHOLE or "dataset" not in each.table for key, each in every.items()}

    def shown(tables: dict[str, pd.DataFrame]) -> dict[str, Sheet]:
        found = {key: table for key, table in tables.items() if len(table)}
        return {key: abridged(study, every[key]._replace(table=found[key])) for key in found}

    whole = shown({key: every[key].table for key in every if is_whole[key]})
    sections: dict[str, dict] = {}
    for name, data in study.datasets.items():
        tables = {key: part_of(every[key].table, name) for key in every if not is_whole[key]}
        sections[name] = {
            "caption": study.caption(name),
            "data": data,
            "findings": findings(tables, data["orderings"]),
            "sheets": shown(tables),
        }
    images = defaultdict(list)
    for name, picture in pictures(study):
        images[name].append(picture._asdict() | {"figure": embedded(picture.figure)})
    labels = [each for data in study.datasets.values() for each in data["orderings"].values()]
    source = files(__package__).joinpath("page.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    page = template.render(
        study=study,
        n_runs=len(study.contents.runs.drop_duplicates(["trial", "order", "variant"])),
        has_given_orders=any(map(is_given, labels)),
        whole=whole,
        sections=sections,
        images=images,
    )
    write_text(path, page)
    return Path(path)


def abridged(study: Results, sheet: Sheet) -> Sheet:
    note = sheet.note
    if len(sheet.table) > MOST_ROWS:
        note += f" The first {MOST_ROWS:,} of {len(sheet.table):,} rows; the export has all."
    return sheet._replace(note=note, table=readable(study, sheet.table[:MOST_ROWS]))
