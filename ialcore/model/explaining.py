"""Each column's part in each row's answer: its Shapley value, against some reference rows."""

import numpy as np
import pandas as pd

from ialcore.core.columns import Columns
from ialcore.data.encoding import Numbers, decoded, some_numbers
from ialcore.data.frames import Frame, check_size
from ialcore.data.losses import Floats, Poisson
from ialcore.data.targets import NumberTarget, Target
from ialcore.model.deeplift import DeepShap
from ialcore.model.inspection import output_labels
from ialcore.model.shapley import PermutationShap, walks_for
from ialcore.model.typical import spread_over
from ialcore.model.version import Version

BASE = "(base)"
FEW_COLUMNS = 10  # up to which sampling comes closer than Deep SHAP, in the same time
REFERENCES, REFERENCES_IF_WIDE, WIDE = 64, 32, 100  # inputs
CHUNK_ROWS = 1024


def reference_count(version: Version) -> int:
    if len(version.columns_read) <= FEW_COLUMNS:
        return walks_for(version)
    return REFERENCES if len(version.inputs_read) <= WIDE else REFERENCES_IF_WIDE


def net_parts(version: Version, numbers: Numbers, background: Numbers | None) -> Floats:
    """[rows, outputs, columns and then the base], which add up to the net input."""
    schema = version.schema
    if background is None:
        assert version.typical is not None
        references = spread_over(
            version.typical, min(reference_count(version), len(version.typical))
        )
    else:
        references = schema.encode(Columns(background)).unpack()
    method = PermutationShap if len(version.columns_read) <= FEW_COLUMNS else DeepShap
    explainer = method(version, references)
    columns = Columns(numbers)
    parts = np.empty((columns.n_rows, len(version.target.codes), len(schema.kinds) + 1))
    parts[..., -1] = version.run_encoded(references).mean(axis=0)
    for rows in np.array_split(np.arange(columns.n_rows), -(-columns.n_rows // CHUNK_ROWS)):
        parts[rows, :, :-1] = explainer.parts(schema.encode(columns, rows).unpack())
    if version.earlier and (passed := version.passed_on(numbers)):
        places = version.places_of(version.earlier)
        if background is not None:
            background = some_numbers(background, np.arange(len(references)), places)
        own = np.zeros_like(parts[passed[0]])
        own[..., [*places, -1]] = net_parts(version.earlier, passed[1], background)
        parts[passed[0]] = own
    return parts


def in_target_units(parts: Floats, target: Target) -> Floats:
    """A number's parts add up to its prediction, or to the logarithm of a Poisson mean."""
    if not isinstance(target, NumberTarget):
        return parts
    if isinstance(target.loss, Poisson):
        parts[..., -1] += np.log(target.unscaling[0])
        return parts
    net = parts.sum(axis=2)
    if quantiles := target.loss.quantiles:  # as they are sorted
        order = net.argsort(axis=1)[:, np.argsort(np.argsort(quantiles))]
        parts = np.take_along_axis(parts, order[..., None], axis=1)
        net = parts.sum(axis=2)
    # The rescale rule once more, through whatever lies between the net input and y's own scale.
    base = parts[..., -1]
    cause = np.where(np.abs(net - base) > 1e-6, net - base, 1e-6)
    if quantiles:
        low, high = (decoded(each, target.codes[0]) for each in (base, base + cause))
    else:
        low, high = (target.outputs(each) for each in (base, base + cause))
    parts *= ((high - low) / cause)[..., None]
    parts[..., -1] = low
    return parts


def explanation_table(version: Version, frame: Frame, background: Frame | None) -> pd.DataFrame:
    check_size(frame.n_rows * len(version.target.codes), frame.n_columns)
    convert = version.schema.convert
    parts = net_parts(version, convert(frame), None if background is None else convert(background))
    parts = in_target_units(parts, version.target)
    names = pd.Index([*version.schema.names, BASE])
    if parts.shape[1] > 1:
        names = pd.MultiIndex.from_product(
            [output_labels(version.target), names], names=["output", "part"]
        )
    return pd.DataFrame(parts.reshape(len(parts), -1), columns=names, copy=False)
