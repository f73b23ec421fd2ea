"""Model format 2: the objects of model.json, as docs/formats.md describes them.

They are declared apart from the records in memory, so that those can change without a migration.
"""

from math import nan
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct

NAME, VERSION = "ialcore model", 2
CODE = np.dtype(
    [("column", "<i4"), ("kind", "<i4")]
    + [(field, "<f8") for field in ("offset", "scale", "fill", "gain", "shift", "clip")]
)
Count = Annotated[int, Meta(ge=0, lt=2**62)]
Names = tuple[str, ...]


class Object(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Array(Object):
    """Numbers lie in arrays.bin from byte `offset` on. Text and mixed labels are in `values`."""

    dtype: str
    shape: tuple[Count, ...] = ()
    offset: Count = 0
    values: list[str | int | float | bool] | None = None


class Header(Object):
    names: Names
    labels: Names | None
    named: bool


class Column(Object):
    """The fields from `limits` on belong to one kind each."""

    kind: str
    two_valued: bool = False
    missing: Names = ()
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy"] | None = None
    limits: tuple[float, float] | None = None
    levels: Names = ()
    sorts: Names = ()
    gap: Count | None = None
    reason: str = ""
    is_time: bool = False


class Target(Object):
    loss: str
    activation: str
    codes: Array
    classes: Array | None = None
    threshold: float | None = None
    error_scale: tuple[float, ...] | None = None
    flat: bool = True
    never_negative: tuple[Count, ...] = ()
    quantiles: tuple[float, ...] = ()
    multilabel: bool = False


class Block(Object):
    name: str
    reads: tuple[str | tuple[str | Count, ...], ...]
    weights: Array | None
    activation: str = "linear"
    knots: Array | None = None


class Stage(Object):
    blocks: Names
    group: str
    units: int
    epochs: int
    candidates: int
    train_loss: float
    validation_loss: float
    validation_error: float
    stop_reason: str
    seconds: float


class Folds(Object):
    n_folds: Annotated[int, Meta(ge=2, lt=2**31)]
    key: Count
    n_columns: Count
    discrete: bool
    skipped: tuple[Count, ...] = ()


class Version(Object):
    """`columns`, `blocks`, `stages` and `earlier` are positions in the network's lists."""

    header: Header
    columns: tuple[Count, ...]
    codes: Array
    target: Target
    blocks: tuple[Count, ...]
    members: tuple[Names, ...]
    lookups: Array | None = None
    validation_loss: float = nan
    validation_error: float = nan
    validation_scores: tuple[tuple[float, ...], ...] = ()
    groups: tuple[tuple[str, tuple[Count, ...]], ...] = ()
    stages: tuple[Count, ...] = ()
    typical: Array | None = None
    folds: Folds | None = None
    n_rows: Count = 0
    last_time: float | None = None
    damping: float = 1.0
    centre: tuple[float, ...] = (0.0,)
    earlier: Count | None = None
    reads_blanks: bool = False


class Verdict(Object):
    columns: Names
    accepted: bool
    gain: float
    interval: tuple[float, float]
    loss_before: float
    loss: float
    control_loss: float
    n_rows: int
    error_before: float = nan
    error: float = nan
    groups: tuple[tuple[str, bool, float, tuple[float, float]], ...] = ()


class Step(Object):
    action: Literal["fit", "add", "update", "drop"]
    version: Version | None
    verdict: Verdict | None = None
    layout: Names = ()
    runs: tuple[tuple[str, int, str], ...] = ()
    train_loss: float = nan


class Method(Object):
    variant: str
    recipe: dict[str, Any]
    seed: int
    n_rows: int
    grouped: bool
    time: str | None = None


class Network(Object, tag="network"):
    """Its lists hold once what several versions share."""

    columns: tuple[Column, ...]
    blocks: tuple[Block, ...]
    history: tuple[Step, ...]
    stages: tuple[Stage, ...] = ()
    method: Method | None = None
    forgotten: tuple[tuple[str, Names], ...] = ()


class Specialist(Object):
    name: str
    columns: tuple[Count, ...]
    estimator: "Estimator"
    limits: tuple[float, float] | None
    own_target: bool


class Multi(Object, tag="multi"):
    header: Header
    specialists: tuple[Specialist, ...]
    integrator: "Estimator"
    by_rules: bool
    seed: int


class Inclusive(Object, tag="inclusive"):
    estimator: "Estimator"
    classes: Array
    inclusive: bool


class Estimator(Object):
    estimator: str
    parameters: dict[str, Any]
    model: Network | Multi | Inclusive | None


class Notes(Object):
    """What the command line knew of its file besides the features. Python leaves it empty."""

    columns: Names = ()
    has_header: bool = True
    targets: Names = ()
    split_by: str | None = None
    missing: Names = ()
    time: str | None = None
    empty: Names = ()  # the columns that were set aside as that, and may fill
    specialist_targets: dict[str, Names] = {}
    # How the file was written, which settles what a later one leaves open.
    header: bool | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy"] | None = None
    encoding: str | None = None
    sheet: str | None = None


class File(Estimator):
    format: str
    version: int
    ialcore: str
    notes: Notes
