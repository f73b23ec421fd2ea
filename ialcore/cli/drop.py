"""ialcore drop"""

from argparse import Namespace
from functools import partial

from ialcore._utils.messages import listed
from ialcore.cli.steps import StepOnFile, losses_line
from ialcore.io.tables.table import find_columns


def run(args: Namespace) -> None:
    step = StepOnFile(args, "drop columns")
    matched = step.matched
    leaving = find_columns(args.columns, list(dict.fromkeys([*step.notes.columns, *matched.kinds])))
    if strangers := [name for name in leaving if name not in matched.kinds]:
        raise ValueError(f"the model does not read {listed(strangers)}")
    staying = [name for name in matched.kinds if name not in leaving]
    matched.require(staying, "the model's column(s)")
    names = list(matched.kinds) if set(leaving) <= set(matched.raw.names) else staying
    X = matched.features(step.table, names)
    matched.say_contents(names, len(X), leaving)

    verdict = step.take(partial(step.model.drop_features, leaving), X)
    if args.alone:
        step.model = step.model.version(-1, alone=True)
    dropped = f"Dropped: {listed(leaving)}, on {verdict.n_rows:,} rows"
    step.finish(verdict, [dropped, losses_line(verdict, "without them")])
