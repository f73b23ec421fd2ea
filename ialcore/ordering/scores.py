"""Rules that score features by statistics of the training rows."""

import numpy as np
from scipy.special import xlogy

from ialcore.core import pack
from ialcore.core.statistics import joint_counts
from ialcore.data.splitting import Indices
from ialcore.ordering.sample import Floats, Sample
from ialcore.ordering.searches import Order, SetFunction, first_best


def ratio(above: Floats, below: Floats) -> Floats:
    """0/0 scores 0, and x/0 ranks first."""
    by_zero = np.where(above > 0, np.inf, 0.0)
    return np.divide(above, below, out=by_zero, where=below > 0)


def spread(means: Floats, sizes: Floats | None = None) -> Floats:
    """Squared distances of class means from their mean; exactly 0 where all are equal."""
    gaps = means - means[0]
    centre = np.average(gaps, axis=0, weights=sizes)
    return (gaps - centre) ** 2


def discriminability(sample: Sample) -> SetFunction:
    """AD(S) = sqrt(sum_j var_c mean_cj) / sum_c sqrt(sum_j var_cj), averaged over targets."""
    blocks = [
        np.concatenate([spread(means).sum(0, keepdims=True) / len(means), variances])
        for _, means, variances in sample.moments
    ]

    def value(sums: Floats) -> Floats:
        roots = np.sqrt(sums)
        total = np.zeros(len(sums))
        start = 0
        for block in blocks:
            within = roots[:, start + 1 : start + len(block)].sum(axis=1)
            total += ratio(roots[:, start], within)
            start += len(block)
        return total / len(blocks)

    return SetFunction(sample.group_sums(np.concatenate(blocks)).T, value)


def single_discriminability(sample: Sample) -> Floats:
    function = discriminability(sample)
    return function.value(function.parts)


def sums_of_squares(sizes: Floats, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """Between the classes, and within them."""
    between = (sizes[:, None] * spread(means, sizes)).sum(axis=0)
    within = (sizes[:, None] * variances).sum(axis=0)
    return between, within


def fisher(sample: Sample) -> Floats:
    scores = [ratio(*sums_of_squares(*moments)) for moments in sample.moments]
    return sample.group_means(np.mean(scores, axis=0))


def correlation(sample: Sample) -> Floats:
    """Squared correlation with each target or each class's indicator, summed."""
    sizes, means, variances = sample.moments[0]
    total = np.add(*sums_of_squares(sizes, means, variances))
    n_rows = sizes.sum()
    if sample.examples.has_classes:
        factors = ratio(sizes * n_rows, n_rows - sizes) if len(sizes) > 1 else np.zeros(1)
        explained = (factors[:, None] * spread(means, sizes)).sum(axis=0)
    else:
        y = sample.examples.y.reshape(int(n_rows), -1).astype(float)
        y = y - y.mean(axis=0)
        lengths = np.linalg.norm(y, axis=0)
        lengths[np.ptp(y, axis=0) == 0] = np.inf
        unit = pack(y / lengths)
        explained = np.zeros(len(total))
        for target in unit.tiles.transpose(1, 0, 2):
            explained += np.einsum("tjr,tr->tj", sample.table.tiles, target).sum(0, float) ** 2
    return sample.group_means(ratio(explained * (total > 0), total))


def shared_information(sample: Sample, inputs: Indices, labels: Indices) -> Floats:
    """Mutual information, in nats, of each of the binned inputs with the labels."""
    joint = joint_counts(sample.bins, inputs, labels, int(labels.max()) + 1) / len(labels)
    apart = joint.sum(axis=1, keepdims=True) * joint.sum(axis=2, keepdims=True)
    nats = xlogy(joint, ratio(joint, apart)).sum(axis=(1, 2))
    return np.round(nats, 13) + 0.0  # rounding noise would break ties


def information(sample: Sample) -> Floats:
    inputs = np.arange(len(sample.bins))
    scores = [shared_information(sample, inputs, labels) for labels in sample.labels]
    return sample.group_means(np.mean(scores, axis=0))


def mrmr(sample: Sample, quotient: bool = False) -> Order:
    """Greedy: information minus, or over, the mean information shared with those chosen."""
    relevance = information(sample)
    redundancy = np.zeros(len(relevance))
    left = list(range(len(relevance)))
    order: list[int] = []
    scores = []
    while left:
        gain = relevance[left]
        overlap = redundancy[left] / max(1, len(order))
        values = ratio(gain, overlap) if quotient and order else gain - overlap
        best = first_best(values)
        order.append(left.pop(best))
        scores.append(values[best])
        others = np.array([i for group in left for i in sample.inputs[group]], np.intp)
        shared = np.zeros(len(sample.bins))
        for chosen in sample.inputs[order[-1]]:
            labels = sample.bins[chosen].astype(np.intp)
            shared[others] += shared_information(sample, others, labels)
        redundancy += sample.group_means(shared) / len(sample.inputs[order[-1]])
    return order, np.array(scores)
