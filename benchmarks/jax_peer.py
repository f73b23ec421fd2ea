"""JAX at its best: whole loops jitted, buffers donated, and calls that do not wait for a thread."""

import itertools
import os
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

jax.config.update("jax_cpu_enable_async_dispatch", False)

# XLA sizes its thread pools by the processors that it finds when it starts.
usable = os.sched_getaffinity(0)
os.sched_setaffinity(0, {min(usable)})
jax.jit(lambda x: x @ x)(jnp.ones((300, 300))).block_until_ready()
os.sched_setaffinity(0, usable)


def first_weights(sizes):
    rng = np.random.default_rng(0)
    shapes = [shape for pair in itertools.pairwise(sizes) for shape in (pair, pair[1:])]
    return [jnp.asarray(rng.uniform(-0.25, 0.25, shape), jnp.float32) for shape in shapes]


def rprop_epochs(X, Y, hidden, epochs, rows_last):
    """A call trains on for so many epochs, and gives E. Which layout is faster varies by shape."""

    def error(weights, X, Y):
        for w, b in zip(weights[::2], weights[1::2], strict=True):
            X = jax.nn.sigmoid(w.T @ X + b[:, None] if rows_last else X @ w + b)
        return 100 * jnp.mean((X - Y) ** 2)

    def epoch(_, state, X, Y):
        weights, steps, last, _ = state
        loss, gradients = jax.value_and_grad(error)(weights, X, Y)
        moved = []
        for w, step, before, g in zip(weights, steps, last, gradients, strict=True):
            turn = jnp.sign(g) * before
            step = jnp.clip(step * jnp.where(turn > 0, 1.2, jnp.where(turn < 0, 0.5, 1)), 1e-6, 50)
            sign = jnp.where(turn < 0, 0, jnp.sign(g))
            moved.append((w - sign * step, step, sign))
        return (*map(list, zip(*moved, strict=True)), loss)

    @partial(jax.jit, donate_argnums=0)
    def loop(state, X, Y):
        return jax.lax.fori_loop(0, epochs, partial(epoch, X=X, Y=Y), state)

    weights = first_weights([X.shape[1], hidden, Y.shape[1]])
    steps = [jnp.full_like(w, 0.1) for w in weights]
    state = weights, steps, [jnp.zeros_like(w) for w in weights], jnp.float32(0)
    data = [jnp.asarray(each.T.copy() if rows_last else each) for each in (X, Y)]

    def train():
        nonlocal state
        state = loop(state, *data)
        return float(state[-1])

    train()  # compiles
    return train


def adam_step(sizes, rate):
    """A call takes NumPy rows, updates a ReLU network, and gives the mean squared error.

    All state is one vector, since each further array would add to the cost of a call.
    """
    start, unravel = ravel_pytree(first_weights(sizes))

    def error(vector, X, Y):
        weights = unravel(vector)
        for w, b in zip(weights[:-2:2], weights[1:-2:2], strict=True):
            X = jax.nn.relu(X @ w + b)
        return jnp.mean((X @ weights[-2] + weights[-1] - Y) ** 2)

    @partial(jax.jit, donate_argnums=0)
    def update(state, X, Y):
        (w, mean, square), t = jnp.split(state[:-1], 3), state[-1:] + 1
        loss, g = jax.value_and_grad(error)(w, X, Y)
        mean, square = 0.85 * mean + 0.15 * g, 0.97 * square + 0.03 * g * g
        now = rate * jnp.sqrt(1 - 0.97**t) / (1 - 0.85**t)
        w = w - now * mean * jax.lax.rsqrt(square + 1e-12)
        return jnp.concatenate([w, mean, square, t]), loss

    state = jnp.concatenate([start, jnp.zeros(2 * len(start) + 1)])

    def step(X, Y):
        nonlocal state
        state, loss = update(state, X, Y)
        return loss

    return step
