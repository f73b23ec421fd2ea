"""ialcore order"""

from argparse import Namespace

import pandas as pd

from ialcore.cli.options import feature_groups, read_data
from ialcore.cli.output import say, show, show_json
from ialcore.ial.orders import order_features
from ialcore.ordering.ranking import check_method


def run(args: Namespace) -> None:
    check_method(args.method)
    found = read_data(args.data, args)
    X = found.X
    y = found.y
    assert y is not None
    rows, _ = found.split.training(X, y)
    if found.split.parts is not None:
        say(f"  ordered on its {len(y[rows]):,} training rows")
    groups = feature_groups(args, found.raw.names, list(X))
    ranking = order_features(
        X[rows],
        y[rows],
        args.method,
        feature_groups=groups,
        task=found.task,
        random_state=args.seed,
        n_jobs=args.jobs,
    )
    position = {name: j for j, name in enumerate(found.raw.names, 1)}
    columns = [[position[X.columns[j]] for j in group.columns] for group in ranking.groups]
    table = pd.DataFrame({"feature": ranking.names, "columns": columns, "score": ranking.scores})
    if args.json:
        show_json({"method": args.method, "features": table})
        return
    table["columns"] = [",".join(map(str, each)) for each in columns]
    table = table.dropna(axis=1, how="all").rename(columns={"columns": "column"})
    show(table.map(lambda value: f"{value:.4g}" if isinstance(value, float) else value))
