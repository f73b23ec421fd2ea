"""Commands, options and their help."""

from argparse import (
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    RawDescriptionHelpFormatter,
)
from typing import Any, NoReturn

from ialcore import __version__

EXAMPLES = {
    "fit": """\
  ialcore fit sales.xlsx --target revenue -o sales.ial
  ialcore fit visits.csv --target churned --split-by customer --drop notes -o churn.ial
  ialcore fit students.csv --model multi --group home=age,address --group school=5-9 -o s.ial
  ialcore fit animals.csv --model inclusive --classes cat,dog -o pets.ial""",
    "evaluate": """\
  ialcore evaluate churn.ial holdout.csv
  ialcore evaluate churn.ial holdout.csv --plot confusion.svg""",
    "predict": """\
  ialcore predict churn.ial new.csv > answers.csv
  ialcore predict churn.ial new.csv --id customer --probabilities -o answers.csv""",
    "add": """\
  ialcore add churn.ial visits-wider.csv -o churn2.ial
  ialcore add churn.ial visits.csv --join survey.csv --key customer -o churn2.ial""",
    "order": """\
  ialcore order diabetes1 --method ad
  ialcore order sales.xlsx --target revenue --method mrmr""",
    "study": """\
  ialcore study wine
  ialcore study diabetes1 --orderings sd,ad,all --seeds 1 --store all.db --report all.html
  ialcore study cancer1 glass1 --orderings sd,fisher,random:100 --splits 10 --seeds 2""",
}
DATA = "a file (CSV, TSV, text, xlsx, Parquet, ARFF, LIBSVM, FANN, PROBEN1) or a data set's name"
COLUMNS = "COLUMNS are names or positions from 1, with commas between; 5-9 is a range."
METHODS = (
    "original, random, sd, ad, mmdc, fisher, correlation, information, mrmr, mrmr-quotient, "
    "contribution or forward, each also with -reversed"
)


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def whole(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def add_columns(group: Any, flag: str, text: str) -> None:
    group.add_argument(flag, action="append", default=[], metavar="COLUMNS", help=text)


def add_roles(command: ArgumentParser, with_task: bool = True) -> None:
    group = command.add_argument_group("columns", COLUMNS)
    add_columns(
        group,
        "--target",
        "what to predict; by default " + ("the last column" if with_task else "the model's"),
    )
    if with_task:
        group.add_argument(
            "--task",
            choices=["classification", "regression"],
            help="by default, text or a few whole numbers are classes",
        )
    add_columns(group, "--drop", "leave these out")
    add_columns(group, "--keep", "use these although they look like identifiers")
    add_columns(group, "--text", "read these as categories although they hold numbers")
    group.add_argument(
        "--group",
        action="append",
        default=[],
        metavar="NAME=COLUMNS",
        help="columns that enter together; repeat for more groups",
    )
    group.add_argument(
        "--split-by",
        metavar="COLUMN",
        help="marks rows as train, validation or test; with other values, "
        "rows that share one stay together",
    )


def add_dialect(command: ArgumentParser) -> None:
    group = command.add_argument_group("reading", "Needed only where a file is ambiguous.")
    group.add_argument(
        "--missing",
        action="append",
        default=[],
        metavar="MARK",
        help="a further mark for a missing value, such as -999",
    )
    group.add_argument("--header", action=BooleanOptionalAction, help="the first row holds names")
    group.add_argument("--separator", metavar="CHARACTER", help="or tab, or space")
    group.add_argument(
        "--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,"
    )
    group.add_argument(
        "--dates", choices=["dmy", "mdy"], help="whether 01/02/2024 has the day first"
    )
    group.add_argument("--encoding", help="if not UTF-8, UTF-16 or Windows-1252")
    group.add_argument("--sheet", help="of a workbook; by default the largest")


def add_model_and_data(command: ArgumentParser) -> None:
    command.add_argument("model", metavar="MODEL", help="a model file")
    command.add_argument("data", metavar="DATA", help=DATA)
    command.add_argument("--join", metavar="FILE", help="take further columns from this file")
    command.add_argument("--key", metavar="COLUMN", help="the column that both files share")


def add_output(command: ArgumentParser, what: str, required: bool) -> None:
    command.add_argument("-o", "--output", required=required, metavar="FILE", help=what)
    command.add_argument(
        "--overwrite",
        action="store_true",
        help="let it replace an input, or a file of another kind",
    )


def add_jobs(command: ArgumentParser) -> None:
    command.add_argument(
        "--jobs", type=int, default=-1, metavar="N", help="threads; by default all cores"
    )


def fit_options(command: ArgumentParser) -> None:
    command.add_argument("data", metavar="DATA", help=DATA)
    add_output(command, "the model file to write", required=True)
    add_jobs(command)
    add_roles(command)
    group = command.add_argument_group("the model")
    add = group.add_argument
    add(
        "--model",
        choices=["ial", "plain", "multi", "inclusive"],
        default="ial",
        help="by default ial, the only kind that can take new columns",
    )
    add("--variant", help="ial: ilia1 to ilia5 (the default), or batch")
    add("--recipe", choices=["modern", "thesis"], help="ial: by default modern")
    add(
        "--order", metavar="METHOD|COLUMNS", help="ial: an ordering's name, or all columns in order"
    )
    add("--balanced", action="store_true", help="ial: weigh the classes equally")
    add("--hidden", metavar="UNITS", help="plain: units of each layer, as in 32,16; 0 for none")
    add("--solver", help="plain: rprop, backprop, batch-backprop, annealing, cg, or a chain with +")
    add(
        "--rules",
        metavar="FILE",
        help="multi: a table with a column for each group, and the answer",
    )
    add(
        "--specialist-target",
        action="append",
        default=[],
        metavar="NAME=COLUMN",
        help="multi: a group's own target",
    )
    add("--classes", metavar="A,B", help="inclusive: the real classes; other rows are none of them")
    add("--other", metavar="LABEL", help="inclusive: the answer for none; by default other")
    add("--threshold", type=float, help="inclusive: a plain network that rejects below this")


def evaluate_options(command: ArgumentParser) -> None:
    add_model_and_data(command)
    add_columns(command, "--target", "the true values; by default the model's target")
    command.add_argument(
        "--plot", metavar="FILE", help="draw the confusion matrix as SVG, PDF or PNG"
    )


def predict_options(command: ArgumentParser) -> None:
    add_model_and_data(command)
    add_output(command, "a CSV file to write, in place of standard output", required=False)
    add_columns(command, "--id", "copy these to the output")
    command.add_argument(
        "--probabilities", action="store_true", help="add one column for each class"
    )
    command.add_argument("--specialists", action="store_true", help="multi: add each one's answer")


def add_options(command: ArgumentParser) -> None:
    add_model_and_data(command)
    add_output(command, "the model file to write", required=True)
    add_columns(
        command, "--columns", "the columns to add; by default all that the model has not met"
    )
    command.add_argument(
        "--force", action="store_true", help="keep them without the test against a shuffled control"
    )
    add_jobs(command)
    add_roles(command, with_task=False)


def order_options(command: ArgumentParser) -> None:
    command.add_argument("data", metavar="DATA", help=DATA)
    command.add_argument("--method", default="sd", help=f"{METHODS}; by default sd")
    add_jobs(command)
    add_roles(command)


def study_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add("data", nargs="+", metavar="DATA", help=DATA)
    add(
        "--orderings",
        metavar="A,B",
        help=f"{METHODS}; all; random:N for N random ones; by default original,random,sd,ad",
    )
    add("--order", action="append", default=[], metavar="COLUMNS", help="an order of your own")
    add(
        "--variants",
        default="ilia1,ilia2",
        metavar="A,B",
        help="ilia1 to ilia5; by default ilia1,ilia2",
    )
    add(
        "--batch",
        action=BooleanOptionalAction,
        default=True,
        help="also train the conventional network",
    )
    add("--seeds", type=whole, default=20, metavar="N", help="runs of each ordering; by default 20")
    add(
        "--splits",
        type=whole,
        metavar="N",
        help="resampled splits, from --seed on, in place of one",
    )
    add("--recipe", choices=["thesis", "modern"], default="thesis", help="by default thesis")
    add("--store", metavar="FILE", help="keep the runs here; the same command then resumes")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("--overwrite", action="store_true", help="let the report replace a file of another kind")
    add("--report", metavar="FILE", help="write an HTML report")
    add("--export", metavar="FOLDER", help="write tables as CSV and LaTeX, figures as SVG and PDF")
    add_jobs(command)
    add_roles(command)


COMMANDS = {
    "fit": ("train a model on a file", fit_options),
    "evaluate": ("measure a model on rows whose answers are known", evaluate_options),
    "predict": ("answer for each row, as CSV", predict_options),
    "add": ("teach a model new columns, without retraining it", add_options),
    "order": ("rank the features", order_options),
    "study": ("compare feature orderings", study_options),
}


def build_parser() -> ArgumentParser:
    firsts = "\n".join(examples.split("\n")[0] for examples in EXAMPLES.values())
    parser = Parser(
        prog="ialcore",
        description="Neural networks that learn a table's columns one at a time.",
        epilog=f"examples:\n{firsts}\n\n"
        "Results go to standard output, and everything else to standard error.",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"ialcore {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (summary, add_own) in COMMANDS.items():
        inputs = {
            "fit": "DATA -o FILE",
            "add": "MODEL DATA -o FILE",
            "order": "DATA",
            "study": "DATA ...",
        }
        command = commands.add_parser(
            name,
            help=summary,
            usage=f"ialcore {name} {inputs.get(name, 'MODEL DATA')} [options]",
            description=f"{summary.capitalize().replace('csv', 'CSV')}.",
            epilog=f"examples:\n{EXAMPLES[name]}",
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        add_own(command)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
        if name in ("fit", "order", "study"):
            what = "the split's seed" if name == "study" else "the same seed gives the same result"
            command.add_argument("--seed", type=whole, default=0, help=f"{what}; by default 0")
        else:
            command.add_argument(
                "--seed", type=whole, help="has no effect: the model keeps its own"
            )
        add_dialect(command)
    return parser
