"""The self-contained HTML report."""

from base64 import b64encode
from importlib.resources import files
from io import BytesIO
from pathlib import Path

import pandas as pd

from ialcore._utils.files import FilePath, write_text
from ialcore._utils.messages import optional
from ialcore.plotting.canvas import Figure
from ialcore.study.figures import pictures
from ialcore.study.plan import CONVENTIONAL, POOLS
from ialcore.study.results import Results
from ialcore.study.tables import part_of, readable, sheets


def embedded(figure: Figure) -> str:
    """As an image, an SVG can run nothing and load nothing."""
    buffer = BytesIO()
    with optional("matplotlib").rc_context({"svg.fonttype": "none", "svg.hashsalt": "ialcore"}):
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + b64encode(buffer.getvalue()).decode()


def findings(tables: dict[str, pd.DataFrame]) -> list[str]:
    """What one data set's tables say, in a few sentences."""
    said = []
    summary = tables["summary"]
    rules = summary[~summary["ordering"].isin((*POOLS, CONVENTIONAL))]
    if rules["ordering"].nunique() > 1:
        best = rules.loc[rules["validation_loss"].idxmin()]
        said.append(
            f"Of the rules, {best['ordering']} with {best['variant']} has the lowest validation "
            f"loss; its test error is {best['test_error']:.2f}."
        )
    for error in summary.loc[summary["ordering"] == CONVENTIONAL, "test_error"]:
        said.append(f"The conventional network's test error is {error:.2f}.")
    if len(variance := tables.get("variance", ())):
        shares = variance.set_index("variant")["order_share"].fillna(0)
        each = ", ".join(f"{share:.0%} for {variant}" for variant, share in shares.items())
        said.append(f"The order explains this much of the variance between runs: {each}.")
    elif len(summary) > 1:
        said.append(
            "Without two seeds and two orders, an effect of order cannot be told from noise."
        )
    if len(pairs := tables.get("comparisons", ())):
        if tables["best"]["split"].nunique() == 1:
            said.append(
                "These runs share one split, so they do not show that a rule is better in general."
            )
        else:
            count = (pairs["p_value"] < 0.05).sum()
            share = f"{count} of {len(pairs)}"
            said.append(f"{share} paired differences are significant at 5%, corrected.")
    return said


def write_report(study: Results, path: FilePath) -> Path:
    jinja2 = optional("jinja2")
    every = {sheet.name: sheet for sheet in sheets(study)}
    ranks = every.pop("ranks", None)
    sections: dict[str, dict] = {}
    for name, data in study.datasets.items():
        tables = {key: part_of(sheet.table, name) for key, sheet in every.items()}
        shown = {key: every[key]._replace(table=readable(t)) for key, t in tables.items() if len(t)}
        sections[name] = {
            "caption": study.caption(name),
            "data": data,
            "findings": findings(tables),
            "sheets": shown,
            "pictures": {},
        }
    for name, picture in pictures(study):
        image = embedded(picture.figure)
        sections[name]["pictures"][picture.name] = picture._asdict() | {"figure": image}
    if ranks:
        ranks = ranks._replace(table=readable(ranks.table))
    source = files(__package__).joinpath("report.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    write_text(path, template.render(study=study, sections=sections, ranks=ranks))
    return Path(path)
