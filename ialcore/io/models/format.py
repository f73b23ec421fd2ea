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


class Version(Object):
    n_columns: Count
    members: tuple[Names, ...]
    validation_loss: float = nan
    validation_error: float = nan
    groups: tuple[tuple[str, tuple[Count, ...]], ...] = ()
    stages: tuple[Stage, ...] = ()
    marginals: Array | None = None


class Addition(Object):
    columns: Names
    accepted: bool
    gain: float
    interval: tuple[float, float]
    loss_before: float
    loss: float
    control_loss: float
    n_rows: int


class Step(Object):
    action: Literal["fit", "add"]
    version: Version | None
    addition: Addition | None = None
    runs: tuple[tuple[str, int, str], ...] = ()
    train_loss: float = nan


class Folds(Object):
    n_folds: Annotated[int, Meta(ge=2, lt=2**31)]
    key: Count
    n_columns: Count
    discrete: bool


class Method(Object):
    variant: str
    recipe: dict[str, Any]
    seed: int
    folds: Folds | None
    n_rows: int
    grouped: bool


class Network(Object, tag="network"):
    header: Header
    columns: tuple[Column, ...]
    codes: Array
    target: Target
    blocks: tuple[Block, ...]
    history: tuple[Step, ...]
    method: Method | None = None
    lookups: Array | None = None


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


class File(Estimator):
    format: str
    version: int
    ialcore: str
    notes: Notes
