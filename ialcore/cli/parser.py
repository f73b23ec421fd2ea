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
  ialcore evaluate churn.ial holdout.csv --plot confusion.svg --plot-errors errors.svg""",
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
    "replace": """\
  ialcore replace s.ial students.csv --specialist home --with home.ial -o s2.ial
  ialcore replace s.ial newer.csv --specialist school -o s2.ial""",
    "show": """\
  ialcore show churn.ial
  ialcore show churn.ial --plot history.svg""",
    "export": """\
  ialcore export churn.ial -o churn.onnx
  ialcore export churn.ial --step 2 -o earlier.ial
  ialcore export s.ial --specialist home -o home.ial""",
    "order": """\
  ialcore order diabetes1 --method ad
  ialcore order sales.xlsx --target revenue --method mrmr""",
    "study": """\
  ialcore study wine
  ialcore study diabetes1 --orderings sd,ad,all --seeds 1 --store all.db --report all.html
  ialcore study cancer1 glass1 --orderings sd,fisher,random:100 --splits 10 --seeds 2
  ialcore study --plan paper.toml""",
}
DATA = (
    "This is a file, - for standard input, or the name of a data set such as wine. A file may be "
    "CSV or similar text, a workbook, Parquet, JSON Lines, ARFF, KEEL, Orange, LIBSVM, FANN or "
    "PROBEN1, and it may be compressed."
)
MODEL = "This is a model file, as fit writes one."
COLUMNS = (
    "COLUMNS are names, or positions counted from 1, with commas between them.\n"
    "A range is written as 5-9."
)
METHODS = (
    "The methods are original, random, sd, ad, mmdc, fisher, correlation, information, relevance, "
    "mrmr, mrmr-quotient, contribution and forward. Append -reversed to reverse one, as in "
    "sd-reversed. The manual's page Method defines them."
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
    add.value("--jobs N", "Use this many threads. The default is all cores.", type=int, default=-1)
    add = add.section("columns", COLUMNS)
    add.repeated("--target COLUMNS", f"Predict these columns. The default is {target}.")
    add.value(
        "--split-by COLUMN",
        "This column marks each row as train, validation or test. If it holds other values, such "
        "as customers, then rows with the same value stay together.",
    )
    return add


def feature_options(add: Options) -> None:
    add.repeated("--drop COLUMNS", "Leave these columns out.")
    add.repeated("--keep COLUMNS", "Use these columns although they look like identifiers.")
    add.repeated("--text COLUMNS", "Read these columns as categories although they hold numbers.")
    add.repeated(
        "--group NAME=COLUMNS", "Let these columns enter together. Repeat it for further groups."
    )


def training_options(add: Options) -> Options:
    add = column_options(add, "the one that the file declares, or else the last")
    text = "By default, a target of text or of only a few distinct whole numbers is classified."
    add.choice("--task", "classification regression", text)
    feature_options(add)
    return add


def retraining_options(add: Options) -> Options:
    """Of the commands that write a changed model."""
    model_and_data(add)
    output_options(add, "Write the new model to this file.")
    return column_options(add, "the model's own target")


def step_options(add: Options) -> Options:
    add = retraining_options(add)
    text = "This column orders the rows in time. The default is the one that the model last had."
    add.value("--time COLUMN", text)
    return add


def reading_options(add: Options) -> None:
    text = "You need these only where a file is ambiguous. A model remembers what its fit was told."
    add = add.section("reading", text)
    add.repeated("--missing MARK", "Treat this mark, such as -999, as a missing value too.")
    add.yes_or_no("--header", "Say whether the first row holds the columns' names.")
    add.value("--separator CHARACTER", "This separates the cells. It may be the word tab or space.")
    add.choice("--decimal MARK", ". ,", "Say whether the decimal mark is a point or a comma.")
    add.choice("--dates", "dmy mdy", "Say whether 01/02/2024 has the day or the month first.")
    add.value("--encoding", "Name the encoding, unless it is UTF-8, UTF-16 or Windows-1252.")
    add.value("--sheet", "Read this sheet of a workbook. The default is the largest.")


def model_and_data(add: Options) -> None:
    add.value("model MODEL", MODEL)
    add.value("data DATA", DATA)
    add.value("--join FILE", "Take further columns from this file.")
    add.value("--key COLUMN", "Match the rows of both files by this column.")


def overwrite_option(add: Options) -> None:
    add.switch("--overwrite", "Replace a file even if it is not this command's earlier output.")


def output_options(add: Options, text: str, required: bool = True) -> None:
    add.value("--output FILE", text, required=required)
    overwrite_option(add)


def fit_options(add: Options) -> None:
    add.value("data DATA", DATA)
    output_options(add, "Write the model to this file.")
    text = "This column orders the rows in time, so that an IAL model is judged on later rows."
    training_options(add).value("--time COLUMN", text)
    add.choice(
        "--model",
        "ial plain multi inclusive",
        "Choose the kind of model. The default, ial, learns the columns one at a time, and is the "
        "only kind that can take new ones.",
        default="ial",
    )

    ial = add.section("for --model ial")
    ial.value("--variant", "Choose from ilia1 to ilia5, or batch. The default is ilia5.")
    ial.choice("--recipe", "modern thesis", "Train with these settings. The default is modern.")
    ial.choice("--effort", "fast normal best", "Trade time for accuracy. The default is normal.")
    ial.choice(
        "--loss",
        "squared poisson quantile",
        "Predict a number's mean (the default), the mean of a count, or quantiles.",
    )
    ial.value("--quantiles Q,Q", "Predict these quantiles. The default is 0.1,0.5,0.9.")
    ial.value("--order METHOD|COLUMNS", "Learn the columns in this order, or in a method's order.")
    ial.switch("--balanced", "Give every class the same weight, however few rows it has.")

    plain = add.section("for --model plain, an ordinary network")
    plain.value("--hidden UNITS", "Give each hidden layer's units, as in 32,16, or 0 for none.")
    plain.value(
        "--solver",
        "Train by rprop (the default), adam, backprop, batch-backprop, annealing or cg. Join "
        "several with + to run one after the other.",
    )

    multi = add.section("for --model multi, which has a specialist network for each --group")
    multi.value(
        "--rules FILE",
        "Combine the specialists' answers by this table, which has a column for each group and "
        "one for the final answer.",
    )
    multi.repeated("--specialist-target NAME=COLUMN", "Give a group a target of its own.")

    inclusive = add.section('for --model inclusive, which can answer "none of these"')
    inclusive.value("--classes A,B", "These are the real classes. All other rows are none of them.")
    inclusive.value("--other LABEL", "Answer with this label for none. The default is other.")
    text = "Use a plain network, which answers none when no output passes this value."
    inclusive.value("--threshold", text, type=float)


def evaluate_options(add: Options) -> None:
    model_and_data(add)
    text = "These columns hold the true values. The default is the model's own target."
    add.repeated("--target COLUMNS", text)
    add.value("--plot FILE", "Draw the confusion matrix, as SVG, PDF or PNG.")
    add.value("--plot-errors FILE", "Draw each output's error for each row, as SVG, PDF or PNG.")
    overwrite_option(add)


def predict_options(add: Options) -> None:
    model_and_data(add)
    output_options(add, "Write to this CSV file, and not to standard output.", required=False)
    add.repeated("--id COLUMNS", "Copy these columns to the output.")
    add.switch("--probabilities", "Add a column with the probability of each class.")
    add.switch("--explain", "Add each column's part in the answer of an IAL model.")
    add.switch("--specialists", "Add the answer of each specialist of a multi-network model.")


def add_options(add: Options) -> None:
    add.repeated(
        "--columns", "Offer these columns. The default is all that its earlier files lacked."
    )
    add.switch("--force", "Keep all of them, without testing whether they help.")
    feature_options(step_options(add))


def update_options(add: Options) -> None:
    add.switch("--force", "Keep the result even if the latest rows do not favour it.")
    step_options(add)


def drop_options(add: Options) -> None:
    add.value(
        "--columns", "Drop these columns. DATA may lack them.", action="append", required=True
    )
    add.switch("--alone", "Leave out the earlier versions, which still read these columns.")
    step_options(add)


def replace_options(add: Options) -> None:
    add.value("--specialist NAME", "Replace the specialist of this group.", required=True)
    text = "Put this model in its place. Without it, the specialist is trained anew on DATA."
    add.value("--with MODEL", text, dest="replacement")
    retraining_options(add)


def show_options(add: Options) -> None:
    add.value("model MODEL", MODEL)
    add.value("--plot FILE", "Draw the model's history, as SVG, PDF or PNG.")
    overwrite_option(add)


def export_options(add: Options) -> None:
    add.value("model MODEL", MODEL)
    output_options(add, "Write ONNX if this name ends in .onnx, and else a model file.")
    text = "Take the model as this step left it. The default is the last step."
    add.value("--step N", text, type=whole)
    add.value("--specialist NAME", "Take only this specialist of a multi-network model.")


def order_options(add: Options) -> None:
    add.value("data DATA", DATA)
    add.value("--method", f"Rank by this method. The default is sd. {METHODS}", default="sd")
    training_options(add)


def study_options(add: Options) -> None:
    add.value("data DATA", f"{DATA} You may give several.", nargs="*")
    add.value("--plan FILE", "Run the study that this TOML file states, in place of DATA.")
    add.value(
        "--orderings A,B",
        f"Compare these orderings. {METHODS} Write all for every order, or random:N for N random "
        "ones. The default is original,random,sd,ad,random:10.",
    )
    add.repeated(
        "--order COLUMNS", "Add an order of your own. End it with ... to fix only its start."
    )
    text = "Train these variants, from ilia1 to ilia5. The default is ilia1,ilia2."
    add.value("--variants A,B", text, default="ilia1,ilia2")
    text = "Say whether to train the conventional network too, which takes all columns at once."
    add.yes_or_no("--batch", text, default=True)
    add.value("--seeds N", "Run each ordering N times. The default is 20.", type=whole, default=20)
    add.value("--splits N", "Draw N splits of the rows, in place of one.", type=whole)
    add.value("--recipe A,B", "Use thesis (the default), modern or both.", default="thesis")
    text = "Let K columns enter at each stage. The default is 1."
    add.value("--at-a-time K", text, type=whole, default=1)
    add.value("--metrics A,B", "Measure these too, by scikit-learn's names.", default="")
    add.value("--store FILE", "Keep the runs in this file, so that the same command can resume.")
    add.value("--scheduler ADDRESS", "Run on the Dask cluster at this address.")
    add.value("--report FILE", "Write a report to this HTML file.")
    add.value(
        "--export FOLDER", "Write the tables as CSV and LaTeX, and the figures as SVG and PDF."
    )
    overwrite_option(add)
    training_options(add)


COMMANDS = {
    "fit DATA -o FILE": ("Train a model on a table.", fit_options),
    "evaluate MODEL DATA": ("Measure a model on rows whose answers are known.", evaluate_options),
    "predict MODEL DATA": ("Answer for each row, as CSV.", predict_options),
    "add MODEL DATA -o FILE": ("Teach a model new columns, without starting over.", add_options),
    "update MODEL DATA -o FILE": ("Teach a model new rows, levels and classes.", update_options),
    "drop MODEL DATA --columns COLUMNS -o FILE": ("Make a model do without columns.", drop_options),
    "replace MODEL DATA --specialist NAME -o FILE": (
        "Replace one specialist of a multi-network model.",
        replace_options,
    ),
    "show MODEL": ("List a model's columns and its history.", show_options),
    "export MODEL -o FILE": ("Write a model as ONNX, or save one part of it.", export_options),
    "order DATA": ("Rank a table's columns.", order_options),
    "study DATA ...": ("Compare orderings, variants, recipes and baselines.", study_options),
}


def build_parser() -> Parser:
    firsts = "\n".join(examples.split("\n")[0] for examples in EXAMPLES.values())
    parser = Parser(
        prog="ialcore",
        description="ialcore trains neural networks that learn a table's columns one at a time.",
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
            description=summary,
            epilog=f"examples:\n{EXAMPLES[name]}",
            formatter_class=parser.formatter_class,
            allow_abbrev=False,
        )
        add = Options(command)
        own_options(add)
        add.switch("--json", "Print the result as JSON.")
        if "DATA" not in usage:
            continue
        if name in ("fit", "order", "study"):
            what = (
                "The splits start from this seed"
                if name == "study"
                else "One seed gives one result"
            )
            add.value("--seed", f"{what}. The default is 0.", type=whole, default=0)
        else:  # it has no effect, since the model keeps its own
            add.value("--seed", argparse.SUPPRESS, type=whole)
        reading_options(add)
    return parser
