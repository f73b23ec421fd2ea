"""What a table's columns are called, and how the columns of two tables are matched."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

from ialcore._utils.messages import listed
from ialcore.data.spelling import level_key, spelled


def default_names(start: int, stop: int) -> tuple[str, ...]:
    return tuple([f"x{position + 1}" for position in range(start, stop)])


class Header(NamedTuple):
    """`labels` are the caller's own, as text, or None for an array. `named` says that they were
    text to begin with. `names` are the labels, or x1, x2, … for an array and for 0, 1, ….
    """

    names: tuple[str, ...]
    labels: tuple[str, ...] | None = None
    named: bool = False

    @classmethod
    def of(cls, given: Sequence[Hashable]) -> "Header | None":
        """None if the labels cannot tell the columns apart, as in two arrays side by side."""
        named = any(isinstance(label, str) for label in given)
        labels = tuple(map(str if named else spelled, given))
        if len(set(labels)) < len(labels):
            twice = [label for label, count in Counter(labels).items() if count > 1]
            if named:
                raise ValueError(f"these column names occur more than once: {listed(twice)}")
            return None
        is_default = not named and labels == tuple(map(str, range(len(labels))))
        return cls(default_names(0, len(labels)) if is_default else labels, labels, named)

    def select(self, columns: Sequence[int]) -> "Header":
        names = tuple([self.names[j] for j in columns])
        return Header(names, self.labels and tuple([self.labels[j] for j in columns]), self.named)

    def further(self, count: int, first: int, taken: Collection[str]) -> "Header":
        """For `count` further columns that come without labels, from position `first` on."""
        while any(name in taken for name in default_names(first, first + count)):
            first += 1
        names = default_names(first, first + count)
        return Header(names, names if self.named else tuple(map(str, range(first, first + count))))

    def joined(self, new: "Header") -> "Header":
        if taken := set(self.names) & set(new.names):
            raise ValueError(f"the model already has columns called {listed(sorted(taken))}")
        labels = self.labels and self.labels + (new.labels or new.names)
        return Header(self.names + new.names, labels, self.named)

    def places_in(self, given: "Header | None") -> dict[str, int] | None:
        """The position of each of the given labels, or None if columns go by position.

        Labels of another type, or 0, 1, …, count only if some are shared. They compare by value,
        since a CSV file turns 2022 into "2022".
        """
        if given is None or given.labels is None or self.labels is None:
            return None
        labels = given.labels
        if given.named != self.named:
            by_value = {level_key(label): label for label in self.labels}
            labels = tuple(by_value.get(level_key(label), label) for label in labels)
        are_alike = given.named == self.named and given.labels == given.names
        if not are_alike and set(labels).isdisjoint(self.labels):
            return None
        return {label: j for j, label in enumerate(labels)}
