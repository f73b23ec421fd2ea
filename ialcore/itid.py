"""ITID: one sub-network for each group of features, in order, for every member of a model."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ialcore.core import Chain, Table, assess
from ialcore.crew import Crew
from ialcore.data.encoding import Encoding
from ialcore.data.groups import Group
from ialcore.data.packing import Packed
from ialcore.recipes import Recipe


class Score(NamedTuple):
    loss: float
    error: float


class Step(NamedTuple):
    """What a stage needs to know of its group."""

    name: str
    inputs: tuple[int, ...]
    units: bool

    @classmethod
    def of(cls, group: Group, encoding: Encoding, recipe: Recipe) -> "Step":
        # On a single two-valued column, hidden units can do nothing that direct links cannot.
        plain = len(group.columns) == 1 and encoding.two_valued[group.columns[0]]
        return cls(group.name, tuple(group.inputs(encoding)), recipe.two_valued_units or not plain)

    def extend(self, chain: Chain, crew: Crew) -> Chain:
        return chain.extend(self.inputs, units=self.units or chain.reads_all, watch=crew.watch)


class Committee(NamedTuple):
    """The members' chains, which take each group together; `scores` has one for each stage.

    The chains may live on a sample of `packed`.
    """

    chains: tuple[Chain, ...]
    packed: Packed
    scores: tuple[Score, ...] = ()

    def extend(self, step: Step, crew: Crew) -> "Committee":
        chains = crew.map(lambda chain: step.extend(chain, crew), self.chains)
        own = [Score(chain.stages[-1].loss, chain.stages[-1].error) for chain in chains]
        score = self.pooled([chain.net for chain in chains if chain.net], own)
        return Committee(chains, self.packed, (*self.scores, score))

    def pooled(self, nets: Sequence[Table], own: Sequence[Score] | None = None) -> Score:
        """Validation figures of the members' nets: of their mean if shared, else out of fold."""
        first = self.chains[0]
        rows = [chain.data.validation for chain in self.chains if chain.data.validation]
        if self.packed.shared and len(nets) > 1:
            return Score(*assess(mean_net(nets), first.data.targets, rows[0], first.objective))
        own = own or [
            Score(*assess(net, first.data.targets, held_out, first.objective))
            for net, held_out in zip(nets, rows, strict=True)
        ]
        if len(own) == 1:
            return own[0]
        total = sum(each.total for each in rows)
        return Score(
            sum(score.loss * each.total for score, each in zip(own, rows, strict=True)) / total,
            sum(score.error * each.total for score, each in zip(own, rows, strict=True)) / total,
        )


def mean_net(nets: Sequence[Table]) -> Table:
    if len(nets) == 1:
        return nets[0]
    mean = Table(nets[0].n_rows, nets[0].n_columns, nets[0].level)
    for net in nets:
        mean.tiles[...] += net.tiles
    mean.tiles[...] /= len(nets)
    return mean


def itid(
    committee: Committee,
    steps: Sequence[Step],
    crew: Crew,
    progress: Callable[[str, Score], None] | None = None,
) -> Committee:
    """Take the groups one at a time: freeze what is learned, and grow on the newcomers."""
    for step in steps:
        committee = committee.extend(step, crew)
        if progress:
            progress(step.name, committee.scores[-1])
    return committee
