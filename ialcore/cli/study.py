"""ialcore study"""

from argparse import Namespace
from pathlib import Path

from ialcore.cli.options import commas, feature_groups, own_order, read_data
from ialcore.cli.output import check_output, say, show, show_json
from ialcore.study.running import run_study
from ialcore.study.tables import part_of, readable, sheets

DEFAULT_ORDERINGS = "original,random,sd,ad"


def run(args: Namespace) -> None:
    check_output(args.store, args.data)
    check_output(args.report, [*args.data, args.store], args.overwrite, "report")
    if args.report and args.store and Path(args.report).resolve() == Path(args.store).resolve():
        raise ValueError("the report and the store need a file each")
    folders = [Path(source).resolve().parent for source in args.data if Path(source).is_file()]
    if args.export and Path(args.export).resolve() in folders:
        raise ValueError("--export needs a folder of its own, so that it cannot replace the data")
    if len(args.data) > 1 and (args.group or args.order):
        raise ValueError("--group and --order speak of one data set's columns")
    datasets = []
    for source in args.data:
        found = read_data(source, args)
        datasets.append(found.dataset())
    groups = feature_groups(args, found.raw.names, list(found.features.values))
    methods = commas(args.orderings or ("" if args.order else DEFAULT_ORDERINGS))
    orderings = [*methods, *(own_order(text, found, groups) for text in args.order)]
    variants = commas(args.variants)
    study = run_study(
        datasets,
        orderings,
        [*variants, "batch"] if args.batch else variants,
        args.seeds,
        args.recipe,
        args.jobs,
        args.store,
        splits=None if args.splits is None else range(args.seed, args.seed + args.splits),
        split_seed=args.seed,
        feature_groups=groups,
        scheduler=args.scheduler,
        progress=True,
    )
    if args.json:
        conditions = {name: study.conditions(name) for name in study.datasets}
        show_json({"conditions": conditions, **{s.name: s.table for s in sheets(study)}})
    else:
        tables = list(sheets(study, ["thesis", "percentiles"]))
        for name in study.datasets:
            show("", study.caption(name))
            for sheet in tables:
                if len(part := part_of(sheet.table, name)):
                    show("", sheet.title, readable(part))
        for sheet in sheets(study, ["ranks"]):
            show("", sheet.title, readable(sheet.table))
    if args.report:
        say(f"Wrote {study.report(args.report)}")
    if args.export:
        say(f"Wrote {len(study.export(args.export))} files to {args.export}")
