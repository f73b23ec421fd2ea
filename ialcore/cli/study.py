"""ialcore study"""

from argparse import Namespace
from textwrap import fill
from typing import Any

import pandas as pd

from ialcore.cli.options import commas, feature_groups, own_order, read_data
from ialcore.cli.output import say, show, show_json
from ialcore.cli.parser import build_parser
from ialcore.data.dataset import Dataset
from ialcore.study.api import Study, check_places, run_request
from ialcore.study.plan.metrics import find_metrics
from ialcore.study.plan.orderings import labelled
from ialcore.study.plan.output import Output
from ialcore.study.plan.recipes import find_setups
from ialcore.study.plan.request import DEFAULT_ORDERINGS, Request, as_variants
from ialcore.study.plan.sources import Wanted, shown_name
from ialcore.study.plan.splits import as_seeds
from ialcore.study.report.tables import named_by, part_of, readable, sheets
from ialcore.study.statistics.comparisons import fixed_by
from ialcore.study.statistics.repeats import MODEL, grouped

MOST_FAMILIES = 2  # of each table of ranks; the report has all
WITH_A_PLAN = ("plan", "store", "report", "export", "overwrite", "jobs", "scheduler", "json")


def planned(args: Namespace) -> tuple[Request, Output]:
    from ialcore.study.plan.file import read_plan  # it loads much of scikit-learn

    usual = vars(build_parser().parse_args(["study"]))
    for name, value in vars(args).items():
        if name not in WITH_A_PLAN and value != usual[name]:
            option = "DATA" if name == "data" else "--" + name.replace("_", "-")
            raise ValueError(f"a plan states the whole study, so {option} cannot go with --plan")
    request, output = read_plan(args.plan)
    given: dict[str, Any] = {name: vars(args)[name] for name in ("store", "report", "export")}
    output = output._replace(**{name: path for name, path in given.items() if path})
    output.make_folders()
    return request, output


def data_and_orders(args: Namespace) -> tuple[list[Wanted], list[list[Any]]]:
    def wanted(source: str) -> Wanted:
        def load() -> Dataset:
            return read_data(source, args).dataset()

        return Wanted(None, shown_name(source), load, None)

    if len(args.data) > 1:
        if args.group or args.order:
            raise ValueError("--group and --order need a single data set; run a study for each")
        return [wanted(source) for source in args.data], []
    found = read_data(args.data[0], args)
    groups = feature_groups(args, found.raw.names, list(found.features.values))
    orders = []
    for text in args.order:
        is_start = commas(text)[-1:] == ["..."]
        columns = own_order(",".join(commas(text)[: -1 if is_start else None]), found, groups)
        orders.append([*columns, ...] if is_start else columns)
    return [Wanted(None, shown_name(args.data[0]), found.dataset, groups)], orders


def from_options(args: Namespace) -> Request:
    data, orders = data_and_orders(args)
    methods = commas(args.orderings or "") or ([] if orders else DEFAULT_ORDERINGS)
    variants = commas(args.variants)
    resampled = None if args.splits is None else as_seeds("--splits", args.splits)
    return Request(
        data=data,
        rules=labelled([*methods, *orders]),
        variants=as_variants([*variants, "batch"] if args.batch else variants),
        seeds=as_seeds("seeds", args.seeds),
        setups=find_setups(commas(args.recipe), args.at_a_time),
        baselines={},
        metrics=find_metrics(commas(args.metrics)),
        splits=resampled and range(args.seed, args.seed + len(resampled)),
        split_seed=args.seed,
        curves=[],
    )


def show_tables(study: Study) -> None:
    tables = list(sheets(study, ["thesis", "metrics", "percentiles"]))
    for name in study.datasets:
        show("", study.caption(name))
        for sheet in tables:
            if len(part := part_of(sheet.table, name)):
                show("", sheet.title, fill(sheet.note, 100), readable(study, part))
    for by in MODEL:
        for sheet in sheets(study, [named_by("ranks", by)]):
            families = [family for _, family in grouped(sheet.table, *fixed_by(by))]
            show("", sheet.title, readable(study, pd.concat(families[:MOST_FAMILIES])))


def run(args: Namespace) -> None:
    if args.plan:
        request, output = planned(args)
        check_places(output, args.overwrite)
    elif args.data:
        output = Output(args.store, args.report, args.export, args.data)
        check_places(output, args.overwrite)
        request = from_options(args)
    else:
        raise ValueError("name a data set, or give --plan FILE")
    study = run_request(request, args.jobs, output.store, args.scheduler, progress=True)
    if args.json:
        conditions = {name: study.conditions(name) for name in study.datasets}
        show_json({"conditions": conditions, **{s.name: s.table for s in sheets(study)}})
    else:
        show_tables(study)
    if output.report:
        say(f"Wrote {study.report(output.report)}")
    if output.export:
        say(f"Wrote {len(study.export(output.export, args.overwrite))} files to {output.export}")
