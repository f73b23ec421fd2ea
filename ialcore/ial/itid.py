"""ITID: one sub-network for each group of features, in order, for every member of a model."""

from collections.abc import Sequence
from typing import NamedTuple

from ialcore.core import Chain, Stage, Table, assess
from ialcore.core.measures import mean_net
from ialcore.core.threads import ThreadPool
from ialcore.data.packing import Packed
from ialcore.model.recipe import StagePlan
from ialcore.model.records import Score


class Ensemble(NamedTuple):
    """The members' chains, which take each group together; `scores` has one for each stage.

    The chains may live on a sample of `packed`.
    """

    chains: tuple[Chain, ...]
    packed: Packed
    scores: tuple[Score, ...] = ()

    def extend(self, plan: StagePlan, threads: ThreadPool) -> "Ensemble":
        chains = threads.map(lambda chain: plan.extend(chain, threads.watch), self.chains)
        own = [Score(chain.stages[-1].loss, chain.stages[-1].error) for chain in chains]
        score = self.pooled([chain.net for chain in chains if chain.net], own)
        return Ensemble(chains, self.packed, (*self.scores, score))

    def resumed(self, trained: Sequence[tuple[Stage, ...]]) -> "Ensemble":
        """With each member's trained stages. Their net input has the bits that growing gave it."""
        if not trained or not trained[0]:
            return self
        chains = []
        for chain, stages in zip(self.chains, trained, strict=True):
            net = chain._replace(stages=stages).network().run(chain.data.inputs)
            chains.append(chain._replace(data=chain.data.on(net), stages=stages))
        return self._replace(chains=tuple(chains))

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
