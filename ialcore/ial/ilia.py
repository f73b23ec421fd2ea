"""The ILIA variants: what a chain's stages read, and the top that is trained on it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from ialcore._utils.messages import unknown
from ialcore.core import (
    Base_Node,
    Bias_Node,
    Chain,
    Input_Node,
    Network,
    Subnetwork,
    Table,
    grow,
)
from ialcore.core.chain import TOP
from ialcore.core.subnetwork import Weights
from ialcore.core.threads import ThreadPool
from ialcore.data.groups import Group
from ialcore.data.packing import Packed
from ialcore.data.targets import ClassTarget, Target, class_count
from ialcore.ial.deep import DeepTop, Reading, TopPlan
from ialcore.ial.itid import Ensemble
from ialcore.model.recipe import Recipe
from ialcore.model.records import Score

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

    def is_deep(self, recipe: Recipe) -> bool:
        return self.top == "grow" and recipe.deep is not None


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


class Finished(NamedTuple):
    """An ensemble with its tops, if the variant has any, and each member's whole net input."""

    ensemble: Ensemble
    tops: tuple[Subnetwork | DeepTop, ...]
    nets: Sequence[Table]
    score: Score


class Learner(NamedTuple):
    """One variant with its settings, for one packed training set.

    With `readings`, one for each member, a top that would be grown is deep instead.
    """

    variant: Variant
    recipe: Recipe
    packed: Packed
    target: Target
    threads: ThreadPool
    readings: tuple[Reading, ...] = ()
    on_epoch: Callable[[int, int, int, float], None] | None = None  # member, most, epoch, loss

    def entering(self, groups: Sequence[Group]) -> list[Group]:
        """The groups that get a stage: in a wide table, only those that some member's top reads."""
        schema = self.packed.schema
        deep = self.recipe.deep
        if not self.readings or not deep or len(schema.read) <= deep.narrow:
            return list(groups)
        read = {i for each in self.readings for i in each.inputs}
        return [group for group in groups if not read.isdisjoint(group.inputs(schema))]

    def start(self, seed: int) -> Ensemble:
        """Empty chains, on a sample of the rows if the recipe says so."""
        objective = self.target.objective
        chains = [
            Chain(
                data, objective, self.recipe.chain_for(data), (seed, member), self.variant.reads_all
            )
            for member, data in enumerate(self.packed.sample(self.recipe.stage_rows).members)
        ]
        return Ensemble(tuple(chains), self.packed)

    def finish(self, ensemble: Ensemble, bases: Sequence[Table] = (), first: int = 0) -> Finished:
        """Train each member's top, on all rows.

        In an addition, `bases` are the earlier tops' net inputs, and `first` the first new stage.
        """
        whole = self.packed.members
        top = self.variant.top
        is_sample = ensemble.chains[0].data.targets is not whole[0].targets
        if is_sample:
            chains = [c._replace(data=data) for c, data in zip(ensemble.chains, whole, strict=True)]
            ensemble = ensemble._replace(chains=tuple(chains))
            if top != "grow":  # which never reads the chain's net input
                ensemble = ensemble.resumed([chain.stages for chain in chains])
        if top is None:
            nets = [chain.net for chain in ensemble.chains if chain.net]
            score = ensemble.pooled(nets) if is_sample else ensemble.scores[-1]
            return Finished(ensemble, (), nets, score)

        def train(member: int) -> tuple[Subnetwork | DeepTop, Table]:
            chain = ensemble.chains[member]
            if top == "collapse":
                return chain.collapse(self.recipe.collapse, self.threads.watch)
            if self.readings:
                return self.deep_top(member, chain)
            return self.grow_top(chain, bases[member] if bases else None, first)

        tops, top_nets = zip(*self.threads.map(train, range(len(whole))), strict=True)
        return Finished(ensemble, tops, top_nets, ensemble.pooled(top_nets))

    def deep_top(self, member: int, chain: Chain) -> tuple[DeepTop, Table]:
        recipe = self.recipe
        assert recipe.deep is not None
        data = chain.data.on(None)
        reading = self.readings[member]
        shares = recipe.deep.shares(data.train.total)
        growth = recipe.deep.fitted(recipe.top, shares, reading.width, class_count(self.target))
        plan = TopPlan(reading, self.target.loss, growth, recipe.deep.at(shares), chain.key(TOP))
        watch = self.threads.watch
        on_review = self.on_epoch and partial(self.on_epoch, member, growth.schedule.max_epochs)
        top, network = plan.train(data, chain.stages, watch, on_review)
        return top, network.run(data.inputs, raw=True, watch=watch)

    def grow_top(self, chain: Chain, base: Table | None, first: int) -> tuple[Subnetwork, Table]:
        """It reads every input but only the new stages' units: the old ones would add time, for no
        gain in accuracy.
        """
        data = chain.data.on(base)
        recipe = self.recipe
        inputs = Input_Node(chain.columns or len(self.packed.schema.codes))
        units, scale, shift = standardised_units(chain, first)
        growth = recipe.top if base is None else recipe.addition
        if recipe.pace:
            classify = isinstance(self.target, ClassTarget)
            growth = recipe.pace.fitted(growth, data.train.total, inputs.width, classify)
        reads = [inputs, *units]
        watch = self.threads.watch
        top, net = grow(data, reads, reads, chain.objective, growth, chain.key(TOP), watch)
        for weights in (top.hidden, top.output):
            unstandardise(weights, inputs.width, scale, shift)
        return top, net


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
    deviation[deviation <= 1e-3] = np.inf  # a flat unit gives 0
    scale = 1 / deviation
    shift = -mean * scale

    units = []
    start = 0
    for stage, x in zip(stages, inputs, strict=True):
        own = slice(start, start + stage.subnetwork.n_units)
        start = own.stop
        units += stage.subnetwork.units(x, bias, (scale[own], shift[own]))
    return units, scale, shift


def unstandardise(weights: Weights, first: int, scale: Weights, shift: Weights) -> None:
    """Make weights give the same sums from the units as they are. The bias row follows theirs."""
    bias = first + len(scale)
    weights[bias] += np.einsum("u,uk->k", shift, weights[first:bias])
    weights[first:bias] *= scale[:, None]
