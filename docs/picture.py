"""Draws the manual's pictures by running its examples."""

import re
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib import pyplot, rc_context

HERE = Path(__file__).resolve().parent


def run_examples(page):
    """The names that a page's examples define, and the figures that they show."""
    pyplot.close("all")
    scope = {}
    with TemporaryDirectory() as folder, chdir(folder):
        for block in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S):
            exec(block, scope)
    return scope, list(map(pyplot.figure, pyplot.get_fignums()))


def save(figures, *names):
    for figure, name in zip(figures, names, strict=True):
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "ialcore"}):
            figure.savefig(HERE / "pictures" / f"{name}.svg", metadata={"Date": None})


save([run_examples(HERE.parent / "README.md")[0]["model"].plot_stages()], "stages")
save(run_examples(HERE / "steps.md")[1], "history")
save(run_examples(HERE / "serving.md")[1], "explanation")
topics = "stages", "features", "history", "explanation"
save(run_examples(HERE / "tutorial.md")[1], *(f"tutorial-{topic}" for topic in topics))
figures = run_examples(HERE / "tutorial-study.md")[0]["figures"]
save([figures["iris", "errors"], figures["iris", "stages"]], "tutorial-errors", "tutorial-chain")
