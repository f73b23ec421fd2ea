"""Draws the README's picture by running its example."""

import re
from pathlib import Path

from matplotlib import rc_context

HERE = Path(__file__).parent
scope = {}
exec(
    re.search(r"```python\n(.*?)```", (HERE.parent / "README.md").read_text("utf-8"), re.S)[1],
    scope,
)
figure = scope["model"].plot_stages()
figure.set_size_inches(7, 3.2)
with rc_context({"svg.fonttype": "none", "svg.hashsalt": "ialcore"}):
    figure.savefig(HERE / "stages.svg", metadata={"Date": None})
