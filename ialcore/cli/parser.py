"""Commands, options and their help."""

import argparse
from typing import Any, NoReturn

from ialcore import __version__

EXAMPLES = {
    "fit": """\
  ialcore fit sales.xlsx --target revenue -o sales.ial
  ialcore fit orders.csv --target late --time ordered -o orders.ial
  ialcore fit visits.csv --target churned --split-by customer --drop notes -o churn.ial
  ialcore fit students.csv --model multi --group home=age,address --group school=5-9 -o s.ial
  ialcore fit animals.csv --model inclusive --classes cat,dog -o pets.ial""",
    "evaluate": """\
  ialcore evaluate churn.ial holdout.csv
  ialcore evaluate churn.ial holdout.csv --plot confusion.svg""",
    "predict": """\
  ialcore predict churn.ial new.csv > answers.csv
  ialcore predict churn.ial new.csv --id customer --probabilities -o answers.csv
  ialcore predict churn.ial new.csv --explain -o reasons.csv""",
    "add": """\
  ialcore add churn.ial visits-wider.csv -o churn2.ial
  ialcore add churn.ial visits.csv --join survey.csv --key customer -o churn2.ial""",
    "update": """\
  ialcore update churn.ial march.csv -o churn2.ial
  ialcore update churn.ial march.csv --time date -o churn2.ial""",
    "drop": """\
  ialcore drop churn.ial visits.csv --columns age,postcode -o churn2.ial
  ialcore drop churn.ial visits.csv --columns age --alone -o churn2.ial""",
    "show": """\
  ialcore show churn.ial
  ialcore show churn.ial --plot history.svg""",
    "export": """\
  ialcore export churn.ial -o churn.onnx
  ialcore export churn.ial --step 2 -o earlier.ial""",
    "order": """\
  ialcore order diabetes1 --method ad
  ialcore order sales.xlsx --target revenue --method mrmr""",
    "study": """\
  ialcore study wine
  ialcore study diabetes1 --orderings sd,ad,all --seeds 1 --store all.db --report all.html
  ialcore study cancer1 glass1 --orderings sd,fisher,random:100 --splits 10 --seeds 2
  ialcore study --plan paper.toml""",
}
DATA = "a file (CSV, TSV, text, xlsx, Parquet, ARFF, LIBSVM, FANN, PROBEN1) or a data set's name"
COLUMNS = "COLUMNS are names or positions from 1, with commas between; 5-9 is a range."
METHODS = (
    "original, random, sd, ad, mmdc, fisher, correlation, information, relevance, mrmr, "
    "mrmr-quotient, contribution or forward, each also with -reversed"
)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


class Options:
    """Declares a command's options, or those of one section of its help."""

    def __init__(self, parent: argparse._ActionsContainer) -> None:
        self.parent = parent

    def section(self, title: str, text: str | None = None) -> "Options":
        return Options(self.parent.add_argument_group(title, text))

    def value(self, form: str, text: str, **more: Any) -> None:
        """`form` is the option, and perhaps its value's name, as in "--jobs N"."""
        name, _, metavar = form.partition(" ")
        names = ["-o", name] if name == "--output" else [name]
        self.parent.add_argument(*names, metavar=metavar or None, help=text, **more)

    def repeated(self, form: str, text: str) -> None:
        self.value(form, text, action="append", default=[])

    def choice(self, form: str, choices: str, text: str, **more: Any) -> None:
        self.value(form, text, choices=choices.split(), **more)

    def switch(self, flag: str, text: str) -> None:
        self.parent.add_argument(flag, action="store_true", help=text)

    def yes_or_no(self, flag: str, text: str, default: bool | None = None) -> None:
        action = argparse.BooleanOptionalAction
        self.parent.add_argument(flag, action=action, default=default, help=text)


def whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def column_options(add: Options, target: str) -> Options:
    """Of every command that trains. Gives their section."""
    add.value("--jobs N", "threads; by default all cores", type=int, default=-1)
    add = add.section("columns", COLUMNS)
    add.repeated("--target COLUMNS", f"what to predict; by default {target}")
    add.value(
        "--split-by COLUMN",
        "marks rows as train, validation or test; with other values, "
        "rows that share one stay together",
    )
    return add


def feature_options(add: Options) -> None:
    add.repeated("--drop COLUMNS", "leave these out")
    add.repeated("--keep COLUMNS", "use these although they look like identifiers")
    add.repeated("--text COLUMNS", "read these as categories although they hold numbers")
    add.repeated("--group NAME=COLUMNS", "columns that enter together; repeat for more groups")


def training_options(add: Options) -> Options:
    add = column_options(add, "the last column")
    text = "by default, text or a few whole numbers are classes"
    add.choice("--task", "classification regression", text)
    feature_options(add)
    return add


def step_options(add: Options) -> Options:
    """Of the commands that give a model a further step."""
    model_and_data(add)
    output_options(add, "the model file to write")
    add = column_options(add, "the model's")
    add.value(
        "--time COLUMN", "orders the rows in time; by default the one that the model last had"
    )
    return add


def reading_options(add: Options) -> None:
    add = add.section("reading", "Needed only where a file is ambiguous.")
    add.repeated("--missing MARK", "a further mark for a missing value, such as -999")
    add.yes_or_no("--header", "the first row holds names")
    add.value("--separator CHARACTER", "or tab, or space")
    add.choice("--decimal MARK", ". ,", "the decimal mark: . or ,")
    add.choice("--dates", "dmy mdy", "whether 01/02/2024 has the day first")
    add.value("--encoding", "if not UTF-8, UTF-16 or Windows-1252")
    add.value("--sheet", "of a workbook; by default the largest")


def model_and_data(add: Options) -> None:
    add.value("model MODEL", "a model file")
    add.value("data DATA", DATA)
    add.value("--join FILE", "take further columns from this file")
    add.value("--key COLUMN", "the column that both files share")


def output_options(add: Options, text: str, required: bool = True) -> None:
    add.value("--output FILE", text, required=required)
    add.switch("--overwrite", "let it replace an input, or a file of another kind")


def fit_options(add: Options) -> None:
    add.value("data DATA", DATA)
    output_options(add, "the model file to write")
    text = "ial: orders the rows in time, so that the model is judged on later ones"
    training_options(add).value("--time COLUMN", text)
    add = add.section("the model")
    text = "by default ial, the only kind that can take new columns"
    add.choice("--model", "ial plain multi inclusive", text, default="ial")
    add.value("--variant", "ial: ilia1 to ilia5 (the default), or batch")
    add.choice("--recipe", "modern thesis", "ial: by default modern")
    add.choice("--effort", "fast normal best", "ial: the time spent on accuracy; by default normal")
    add.choice("--loss", "squared poisson quantile", "ial, for numbers: by default squared")
    add.value("--quantiles Q,Q", "ial: for --loss quantile; by default 0.1,0.5,0.9")
    add.value("--order METHOD|COLUMNS", "ial: an ordering's name, or all columns in order")
    add.switch("--balanced", "ial: weigh the classes equally")
    add.value("--hidden UNITS", "plain: units of each layer, as in 32,16; 0 for none")
    text = "plain: rprop, adam, backprop, batch-backprop, annealing, cg, or a chain with +"
    add.value("--solver", text)
    add.value("--rules FILE", "multi: a table with a column for each group, and the answer")
    add.repeated("--specialist-target NAME=COLUMN", "multi: a group's own target")
    add.value("--classes A,B", "inclusive: the real classes; other rows are none of them")
    add.value("--other LABEL", "inclusive: the answer for none; by default other")
    add.value("--threshold", "inclusive: a plain network that rejects below this", type=float)


def evaluate_options(add: Options) -> None:
    model_and_data(add)
    add.repeated("--target COLUMNS", "the true values; by default the model's target")
    add.value("--plot FILE", "draw the confusion matrix as SVG, PDF or PNG")


def predict_options(add: Options) -> None:
    model_and_data(add)
    output_options(add, "a CSV file to write, in place of standard output", required=False)
    add.repeated("--id COLUMNS", "copy these to the output")
    add.switch("--probabilities", "add one column for each class")
    add.switch("--explain", "ial: add each column's part in the answer")
    add.switch("--specialists", "multi: add each one's answer")


def add_options(add: Options) -> None:
    add.repeated("--columns", "the columns to add; by default all that the model has not met")
    add.switch("--force", "keep them all, without a verdict")
    feature_options(step_options(add))


def update_options(add: Options) -> None:
    add.switch("--force", "keep the result even if the latest rows do not favour it")
    step_options(add)


def drop_options(add: Options) -> None:
    add.value(
        "--columns", "the columns to drop; DATA may lack them", action="append", required=True
    )
    add.switch("--alone", "leave out the earlier versions, which read them")
    step_options(add)


def show_options(add: Options) -> None:
    add.value("model MODEL", "a model file")
    add.value("--plot FILE", "draw the history as SVG, PDF or PNG")


def export_options(add: Options) -> None:
    add.value("model MODEL", "a model file")
    output_options(add, "an ONNX file if it ends in .onnx, or else a model file of one version")
    add.value("--step N", "the model as this step left it; by default the last", type=whole)


def order_options(add: Options) -> None:
    add.value("data DATA", DATA)
    add.value("--method", f"{METHODS}; by default sd", default="sd")
    training_options(add)


def study_options(add: Options) -> None:
    add.value("data DATA", DATA, nargs="*")
    add.value("--plan FILE", "a TOML file that states the whole study, in place of DATA")
    text = "all; random:N for N random ones; by default original,random,sd,ad,random:10"
    add.value("--orderings A,B", f"{METHODS}; {text}")
    add.repeated("--order COLUMNS", "an order of your own; end it with ... to fix only its start")
    add.value("--variants A,B", "ilia1 to ilia5; by default ilia1,ilia2", default="ilia1,ilia2")
    add.yes_or_no("--batch", "also train the conventional network", default=True)
    add.value("--seeds N", "runs of each ordering; by default 20", type=whole, default=20)
    add.value("--splits N", "resampled splits, from --seed on, in place of one", type=whole)
    add.value("--recipe A,B", "thesis, modern or both; by default thesis", default="thesis")
    add.value(
        "--at-a-time K", "features that enter each stage; by default 1", type=whole, default=1
    )
    add.value("--metrics A,B", "further measures, by scikit-learn's names", default="")
    add.value("--store FILE", "keep the runs here; the same command then resumes")
    add.value("--scheduler ADDRESS", "run on this Dask cluster")
    add.switch("--overwrite", "let the report replace a file of another kind")
    add.value("--report FILE", "write an HTML report")
    add.value("--export FOLDER", "write tables as CSV and LaTeX, figures as SVG and PDF")
    training_options(add)


COMMANDS = {
    "fit DATA -o FILE": ("train a model on a file", fit_options),
    "evaluate MODEL DATA": ("measure a model on rows whose answers are known", evaluate_options),
    "predict MODEL DATA": ("answer for each row, as CSV", predict_options),
    "add MODEL DATA -o FILE": ("teach a model new columns, without retraining it", add_options),
    "update MODEL DATA -o FILE": ("teach a model new rows, levels and classes", update_options),
    "drop MODEL DATA --columns COLUMNS -o FILE": ("make a model do without columns", drop_options),
    "show MODEL": ("list a model's columns and history", show_options),
    "export MODEL -o FILE": ("write a model as ONNX, or one version of it alone", export_options),
    "order DATA": ("rank the features", order_options),
    "study DATA ...": ("compare feature orderings, variants, recipes and baselines", study_options),
}


def build_parser() -> Parser:
    firsts = "\n".join(examples.split("\n")[0] for examples in EXAMPLES.values())
    parser = Parser(
        prog="ialcore",
        description="Neural networks that learn a table's columns one at a time.",
        epilog=f"examples:\n{firsts}\n\n"
        "Results go to standard output, and everything else to standard error.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"ialcore {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for usage, (summary, own_options) in COMMANDS.items():
        name = usage.split()[0]
        command = commands.add_parser(
            name,
            help=summary,
            usage=f"ialcore {usage} [options]",
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=f"examples:\n{EXAMPLES[name]}",
            formatter_class=parser.formatter_class,
            allow_abbrev=False,
        )
        add = Options(command)
        own_options(add)
        add.switch("--json", "print the result as JSON")
        if "DATA" not in usage:
            continue
        if name in ("fit", "order", "study"):
            what = "the split's seed" if name == "study" else "the same seed gives the same result"
            add.value("--seed", f"{what}; by default 0", type=whole, default=0)
        else:
            add.value("--seed", "has no effect: the model keeps its own", type=whole)
        reading_options(add)
    return parser
