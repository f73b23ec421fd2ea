"""Labels in a store. One that changes its meaning becomes a new label, and the old one stays."""

import json
import sqlite3
from collections.abc import Callable, Hashable, Iterable
from itertools import count
from typing import NamedTuple, TypeVar

from ialcore.study.plan.orderings import CONVENTIONAL

Key = TypeVar("Key", bound=Hashable)


class Label(NamedTuple):
    """`origin` says where its orders come from, which settles its meaning unless it has a `proof`.

    A function can be edited under the same name, so its proof is the order that it gave on each
    split.
    """

    name: str
    kind: str
    origin: str
    proof: dict[str, str] | None = None

    def add(self, db: sqlite3.Connection, dataset: int, asked: int) -> int:
        row = dataset, self.name, self.kind, self.origin, json.dumps(self.proof), asked
        return db.execute("INSERT INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0

    def find(
        self, db: sqlite3.Connection, dataset: int, order_on: Callable[[int], str] | None
    ) -> tuple[int, "Label"] | None:
        """The stored label that means the same, and this one with that one's proof as well."""
        query = "SELECT id, origin, proof FROM labels WHERE dataset = ? AND name = ?"
        for found, origin, text in db.execute(query, [dataset, self.name]).fetchall():
            proof = json.loads(text)
            if self.proof is None and proof is None and origin == self.origin:
                return found, self
            if self.proof is None or proof is None or order_on is None:
                continue
            if all(order_on(int(split)) == order for split, order in proof.items()):
                return found, self._replace(proof=proof | self.proof)
        return None

    def enter(
        self,
        db: sqlite3.Connection,
        dataset: int,
        asked: int,
        order_on: Callable[[int], str] | None = None,
    ) -> int:
        """Its id, as a new label or as the stored one that means the same."""
        match = self.find(db, dataset, order_on)
        if match is None:
            return self.add(db, dataset, asked)
        found, label = match
        change = "UPDATE labels SET kind = ?, origin = ?, proof = ?, asked = ? WHERE id = ?"
        db.execute(change, [label.kind, label.origin, json.dumps(label.proof), asked, found])
        return found


def conventional_label() -> Label:
    return Label(CONVENTIONAL, CONVENTIONAL, "all features at once")


def distinct_names(rows: Iterable[tuple[Key, str, int]]) -> dict[Key, str]:
    """From keys with their name and when it was last asked for: the latest keeps the name."""
    rows = list(rows)
    taken = {name for _, name, _ in rows}
    names: dict[Key, str] = {}
    claimed = set()
    for key, name, _ in sorted(rows, key=lambda row: -row[2]):
        names[key] = name
        if name in claimed:
            numbered = (f"{name} (earlier{f' {n}' * (n > 1)})" for n in count(1))
            names[key] = next(each for each in numbered if each not in taken)
            taken.add(names[key])
        claimed.add(name)
    return {key: names[key] for key, _, _ in rows}
