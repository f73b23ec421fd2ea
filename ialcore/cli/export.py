"""ialcore export"""

from argparse import Namespace
from pathlib import Path

from msgspec.structs import replace

from ialcore._utils.outputs import check_output
from ialcore.cli.output import show, show_json
from ialcore.cli.replace import specialist_named
from ialcore.estimators.ial import IAL
from ialcore.io.models.archive import read_file, write_file
from ialcore.io.onnx.export import to_onnx
from ialcore.model.history import Model


def run(args: Namespace) -> None:
    is_onnx = Path(args.output).suffix.lower() == ".onnx"
    check_output(args.output, [args.model], args.overwrite, "ONNX" if is_onnx else "model")
    model, notes = read_file(args.model)
    if args.specialist:
        name = specialist_named(args.specialist, model, args.model)
        own = notes.specialist_targets.get(name, notes.targets)
        model = model.specialists_[name]
        notes = replace(notes, targets=own, specialist_targets={})
    kind = type(model).__name__
    if isinstance(model, IAL):
        model = model.version(-1 if args.step is None else args.step, alone=not is_onnx)
    elif args.step is not None or not (is_onnx or args.specialist):
        raise ValueError(f"only an IAL model has versions, and {args.model} is a {kind}")
    if not isinstance(model.model_, Model):
        raise ValueError(f"only IAL models and plain networks export, and {args.model} is a {kind}")
    if is_onnx:
        to_onnx(model, args.output)
    else:
        write_file(args.output, model, notes)
    if args.json:
        show_json({"output": args.output, "format": "onnx" if is_onnx else "ialcore"})
    else:
        show(f"Wrote {args.output}")
