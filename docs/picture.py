"""Draws the manual's pictures by running its examples."""

import re
from pathlib import Path

from matplotlib import rc_context

HERE = Path(__file__).parent


def first_example(page):
    scope = {}
    exec(re.search(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)[1], scope)
    return scope


def save(figure, name):
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "ialcore"}):
        figure.savefig(HERE / name, metadata={"Date": None})


stages = first_example(HERE.parent / "README.md")["model"].plot_stages()
stages.set_size_inches(7, 3.2)
save(stages, "stages.svg")
save(first_example(HERE / "steps.md")["model"].plot_history(), "history.svg")
example = first_example(HERE / "serving.md")
save(example["model"].plot_explanation(example["X_test"]), "explanation.svg")
