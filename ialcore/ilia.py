"""The ILIA variants: what a chain's stages read, and the top that is trained on it."""

from typing import Any, Literal, NamedTuple

import numpy as np

from ialcore.core import (
    Base_Node,
    Bias_Node,
    BP_Node,
    Chain,
    Data,
    Feed_Forward_Node,
    Input_Node,
    Network,
    Stage,
    Subnetwork,
    Table,
    Watch,
    activated,
    grow,
)
from ialcore.core.chain import wire_stages
from ialcore.core.subnetwork import Weights
from ialcore.messages import unknown
from ialcore.recipes import Recipe

TOP = 1  # tells a top's seed from that of the next stage
SAMPLE_TILES = 8  # enough rows to standardise frozen units


class Variant(NamedTuple):
    """`chain`: what a stage's hidden units read, the "new" inputs or "all" so far.

    `top`: "collapse" puts a new output layer over the inputs and the old outputs; "grow" gives it
    hidden units of its own, over the inputs and the chain's frozen units.
    """

    chain: Literal["new", "all"] | None
    top: Literal["collapse", "grow"] | None

    @property
    def reads_all(self) -> bool:
        return self.chain == "all"


VARIANTS = {
    "ilia1": Variant("new", None),
    "ilia2": Variant("new", "collapse"),
    "ilia3": Variant("all", None),
    "ilia4": Variant("all", "collapse"),
    "ilia5": Variant("new", "grow"),
    "batch": Variant(None, "grow"),
}


def find_variant(name: str) -> Variant:
    if not isinstance(name, str) or name not in VARIANTS:
        raise unknown("variant", name, VARIANTS)
    return VARIANTS[name]


class Top(NamedTuple):
    """A sub-network over some inputs and the chain's stages from `first_stage` to `n_stages`."""

    columns: tuple[int, ...]
    first_stage: int
    n_stages: int
    subnetwork: Subnetwork


class Member(NamedTuple):
    """One trained network. It has a top for the fit and for each addition, or none."""

    stages: tuple[Stage, ...]
    tops: tuple[Top, ...]


def train_top(
    variant: Variant, chain: Chain, recipe: Recipe, base: Table | None, first: int, watch: Watch
) -> tuple[Top, Table]:
    """The top and its net input.

    In an addition, `base` is the frozen earlier tops' net input, and `first` the first new stage.
    The new units read every input but only the new stages' units: the old ones would add
    time, for no gain in accuracy.
    """
    data, seed = chain.data, chain.key(TOP)
    columns = chain.columns or tuple(range(data.inputs[0].n_columns))
    x = Input_Node(columns)
    if variant.top == "collapse":
        assert chain.net is not None
        outputs = activated(chain.net, chain.objective.activation)
        data = Data((*data.inputs, outputs), data.targets, data.train, data.validation)
        reads: list[Base_Node] = [x, Input_Node(outputs.n_columns, table=1)]
        top, net = grow(data, reads, [], chain.objective, recipe.collapse, seed, watch)
    else:
        units, scale, shift = standardised_units(chain, first)
        growth = recipe.top if base is None else recipe.addition
        if recipe.pace:
            growth = recipe.pace.fitted(growth, data.train.total, len(columns), chain.objective)
        reads = [x, *units]
        top, net = grow(data.on(base), reads, reads, chain.objective, growth, seed, watch)
        top = top._replace(
            hidden=unstandardised(top.hidden, len(columns), scale, shift),
            output=unstandardised(top.output, len(columns), scale, shift),
        )
    return Top(columns, first, len(chain.stages), top), net


def standardised_units(chain: Chain, first: int) -> tuple[list[Base_Node], Weights, Weights]:
    """The chain's frozen units, scaled and shifted to mean 0 and deviation 1 on training rows."""
    bias = Bias_Node()
    stages = [stage for stage in chain.stages[first:] if stage.subnetwork.n_units]
    if not stages:
        return [], np.empty(0, np.float32), np.empty(0, np.float32)
    inputs = [[Input_Node(stage.columns)] for stage in stages]
    plain = [stage.subnetwork.units(x, bias)[0] for stage, x in zip(stages, inputs, strict=True)]

    train = chain.data.train
    tiles = train.tiles[:: -(-train.n_tiles // SAMPLE_TILES)]
    values = Network(plain).run(chain.data.inputs[0].take(tiles)).tiles
    share = train.weights.tiles[tiles, 0]
    share /= share.sum()
    mean = np.einsum("tur,tr->u", values, share)
    values -= mean[:, None]
    deviation = np.sqrt(np.einsum("tur,tur,tr->u", values, values, share))
    scale: Any = 1 / np.where(
        deviation > 1e-3, deviation, np.float32(np.inf)
    )  # a flat unit gives 0
    shift = -mean * scale

    units, start = [], 0
    for stage, x in zip(stages, inputs, strict=True):
        own = slice(start, start := start + stage.subnetwork.n_units)
        units += stage.subnetwork.units(x, bias, (scale[own], shift[own]))
    return units, scale, shift


def unstandardised(weights: Weights, first: int, scale: Weights, shift: Weights) -> Weights:
    """Weights that give the same sums from the units as they are. The bias row follows theirs."""
    bias = first + len(scale)
    weights[bias] += np.einsum("u,uk->k", shift, weights[first:bias])
    weights[first:bias] *= scale[:, None]
    return weights


def wire(variant: Variant, member: Member, activation: str, output: Feed_Forward_Node) -> None:
    """Add a member's whole net input to an output node."""
    bias = Bias_Node()
    if variant.top is None:
        wire_stages(member.stages, variant.reads_all, output)
    elif variant.top == "collapse":
        collapsed = BP_Node(output.width, activation)
        wire_stages(member.stages, variant.reads_all, collapsed)
        top = member.tops[-1]
        top.subnetwork.wire([Input_Node(top.columns), collapsed], [], bias, output)
    else:
        units = [s.subnetwork.units([Input_Node(s.columns)], bias) for s in member.stages]
        for top in member.tops:
            own = units[top.first_stage : top.n_stages]
            reads = [Input_Node(top.columns), *(node for nodes in own for node in nodes)]
            top.subnetwork.wire(reads, reads, bias, output)
