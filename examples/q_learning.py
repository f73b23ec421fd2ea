"""Deep Q-learning keeps a pole upright on a cart, with one update of the network for each move.

The cart weighs 1 kg and is pushed with 10 N; the pole weighs 0.1 kg and is 1 m long. With the
argument "torch", the same program runs on PyTorch as well, if that is installed.
"""

import copy
import math
import random
import sys
from time import perf_counter
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ialcore import core

Floats = NDArray[np.float32]
Integers = NDArray[np.intp]

MOVES = 30_000  # to learn from
LONGEST_RUN = 500
BATCH = 32
DISCOUNT = 0.98
RATE = 0.001
TARGET_MOVES = 200  # between copies of the network, which hold its targets still
UNITS = 64


class CartPole:
    """Its state is the cart's place and speed, and the pole's angle and angular speed."""

    def __init__(self, chance: random.Random) -> None:
        self.state = tuple(chance.uniform(-0.05, 0.05) for _ in range(4))
        self.moves = 0

    def observe(self) -> Floats:
        place, speed, angle, spin = self.state
        return np.array([[place, speed, 10 * angle, spin]], np.float32)

    def push(self, action: int) -> bool:
        """To the left or right, for a fiftieth of a second. Returns whether the pole stands."""
        place, speed, angle, spin = self.state
        sine, cosine = math.sin(angle), math.cos(angle)
        thrust = ((10 if action else -10) + 0.05 * spin**2 * sine) / 1.1
        turning = (9.8 * sine - cosine * thrust) / (2 / 3 - cosine**2 / 22)
        speeding = thrust - turning * cosine / 22
        self.state = (
            place + speed / 50,
            speed + speeding / 50,
            angle + spin / 50,
            spin + turning / 50,
        )
        self.moves += 1
        return abs(self.state[0]) < 2.4 and abs(self.state[2]) < math.radians(12)


class Learner(Protocol):
    """It estimates the value of each action in a state."""

    def values(self, states: Floats) -> Floats: ...
    def held_values(self, states: Floats) -> Floats: ...
    def hold(self) -> None: ...
    def update(self, states: Floats, actions: Integers, targets: Floats) -> None: ...


class QFunction:
    def __init__(self, seed: int) -> None:
        state, bias = core.Input_Node(4), core.Bias_Node()
        first, second = core.BP_Middle_Node(UNITS, "relu"), core.BP_Middle_Node(UNITS, "relu")
        output = core.BP_Output_Node(2, "linear")
        rates = core.RateSchedule("linear", MOVES)
        for source, target in [(state, first), (first, second), (second, output)]:
            core.Adam_Link([source, bias], target, rate=RATE, rate_schedule=rates)
        self.network = core.Network(output).randomise(seed, spread=0.125)
        self.trainer = core.Trainer(self.network)
        self.one_hot = np.eye(2, dtype=np.float32)
        self.hold()

    def values(self, states: Floats) -> Floats:
        return self.network.predict(states)

    def held_values(self, states: Floats) -> Floats:
        return self.held.predict(states)

    def hold(self) -> None:
        self.held = self.network.copy()

    def update(self, states: Floats, actions: Integers, targets: Floats) -> None:
        """Only the output of the action that was taken has any weight."""
        weights = self.one_hot.take(actions, axis=0)
        self.trainer.step(states, weights * targets[:, None], weights)


class TorchQFunction:
    def __init__(self, seed: int) -> None:
        import torch
        from torch.nn import Linear, ReLU, Sequential

        torch.manual_seed(seed)
        torch.set_num_threads(1)
        self.torch = torch
        self.network = Sequential(
            Linear(4, UNITS), ReLU(), Linear(UNITS, UNITS), ReLU(), Linear(UNITS, 2)
        )
        self.optimiser = torch.optim.Adam(self.network.parameters(), RATE, (0.85, 0.97), fused=True)
        self.hold()

    def values(self, states: Floats) -> Floats:
        with self.torch.inference_mode():
            return self.network(self.torch.from_numpy(states)).numpy()

    def held_values(self, states: Floats) -> Floats:
        with self.torch.inference_mode():
            return self.held(self.torch.from_numpy(states)).numpy()

    def hold(self) -> None:
        self.held = copy.deepcopy(self.network)

    def update(self, states: Floats, actions: Integers, targets: Floats) -> None:
        tensor = self.torch.from_numpy
        taken = self.network(tensor(states)).gather(1, tensor(actions[:, None]))[:, 0]
        self.optimiser.zero_grad()
        self.torch.nn.functional.mse_loss(taken, tensor(targets)).backward()
        self.optimiser.step()
        self.optimiser.param_groups[0]["lr"] -= RATE / MOVES


def learn(learner: Learner, seed: int) -> Learner:
    """Each move goes into a memory, from which a random batch is replayed."""
    chance = random.Random(seed)
    draws = np.random.default_rng(seed).random((MOVES, BATCH))
    replays = (draws * np.arange(1, MOVES + 1)[:, None]).astype(np.intp)
    before, after = np.zeros((2, MOVES, 4), np.float32)
    actions, discounts = np.zeros(MOVES, np.intp), np.zeros(MOVES, np.float32)
    cart = CartPole(chance)
    for move, batch in enumerate(replays):
        before[move] = state = cart.observe()
        explores = chance.random() < max(0.05, 1 - 5 * move / MOVES)
        actions[move] = action = (
            chance.getrandbits(1) if explores else learner.values(state).argmax()
        )
        stands = cart.push(action)
        after[move], discounts[move] = cart.observe(), DISCOUNT * stands
        if not stands or cart.moves == LONGEST_RUN:
            cart = CartPole(chance)

        left, right = learner.held_values(after.take(batch, axis=0)).T
        targets = np.maximum(left, right) * discounts[batch] + 0.1  # each move earns 0.1
        learner.update(before.take(batch, axis=0), actions[batch], targets)
        if move % TARGET_MOVES == 0:
            learner.hold()
    return learner


def evaluate(learner: Learner, runs: int = 10) -> float:
    """The mean number of moves for which it keeps the pole up, from new starts."""
    carts = [CartPole(random.Random(f"test {run}")) for run in range(runs)]
    for cart in carts:
        while cart.moves < LONGEST_RUN and cart.push(learner.values(cart.observe()).argmax()):
            pass
    return sum(cart.moves for cart in carts) / runs


if __name__ == "__main__":
    learners: dict[str, Learner] = {"ialcore": QFunction(0)}
    if "torch" in sys.argv[1:]:
        learners["PyTorch"] = TorchQFunction(0)
    for name, learner in learners.items():
        untrained, start = evaluate(learner), perf_counter()
        learn(learner, 0)
        seconds = perf_counter() - start
        print(
            f"{name} learned from {MOVES:,} moves in {seconds:.2f} s. It keeps the pole up for "
            f"{evaluate(learner):.0f} of {LONGEST_RUN} moves, where it began with {untrained:.0f}."
        )
