import pytest

import ialcore
from ialcore.study.run import tasks


@pytest.fixture
def data(numbers):
    return ialcore.Dataset(numbers[0][:200, :4], numbers[1][:200])


@pytest.fixture
def trained(monkeypatch):
    """The prefixes that were trained, each after its seed."""
    prefixes, make = [], tasks.Tree

    def counted(chains, steps, orders, test, **options):
        tree = make(chains, steps, orders, test, **options)
        for order, shared in zip(orders, tree.shared, strict=True):
            columns = chains[0].columns
            for depth, step in enumerate(order):
                columns += steps[step][0]
                if depth >= shared:
                    prefixes.append((chains[0].seed[0], *columns))
        return tree

    monkeypatch.setattr(tasks, "Tree", counted)
    return prefixes
