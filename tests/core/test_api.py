"""The Cython API, through a package that is built against it."""

import os
import pickle
import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from twin import layered

from ialcore import core

pytestmark = pytest.mark.skipif(
    not shutil.which(sysconfig.get_config_var("CC").split()[0]), reason="needs a compiler"
)
DOWNSTREAM = Path(__file__).parents[1] / "downstream"
X = np.random.default_rng(0).normal(size=(900, 4)).astype(np.float32)
Y = np.c_[np.abs(X[:, 2]) + X[:, 0], X[:, 0] / 2]
W = np.random.default_rng(1).random(Y.shape, np.float32)


def build(folder):
    command = [sys.executable, "-P", "setup.py", "build_ext", "--inplace"]
    environment = {**os.environ, "CFLAGS": "-O0"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """built(name) is a module of the package."""
    folder = tmp_path_factory.mktemp("downstream")
    shutil.copytree(DOWNSTREAM, folder, dirs_exist_ok=True)
    build(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield import_module


def pseudo_huber(outputs, targets):
    losses = np.hypot(outputs - targets, 0.5)
    return losses, (outputs - targets) / losses


def test_it_trains_on_packed_data(built):
    answers, loss = built("xor").learn(4)
    assert np.round(answers).tolist() == [0, 1, 1, 0]
    assert loss < 0.1
    with pytest.raises(ValueError, match="1 to 1,000,000 units, got 1 x 0"):
        built("xor").learn(0)


def test_steps_under_a_compiled_loss_match_those_under_a_python_one(built):
    stream = built("robust").Stream.new(4, 8, 2)
    network = layered([4, 8, 2], "tanh", ("linear", pseudo_huber), core.Adam_Link)[0]
    trainer = core.Trainer(network)
    stream.weights = trainer.weights.astype(np.float32)
    losses = [trainer.step(X, Y, W, rows=rows) for rows in np.split(np.arange(900), [400, 800])]
    assert stream.learn(X, Y, W, 400) == pytest.approx(losses[-1], rel=1e-5)
    assert_allclose(stream.weights, trainer.weights, atol=1e-5)
    for rows in (1, 300):
        assert np.array_equal(
            stream.predict(X[:rows], 2), stream.trainer().network.predict(X[:rows])
        )


def test_a_copy_goes_on_alike_and_apart(built):
    stream = built("robust").Stream.new(4, 8, 2)
    first = stream.learn(X, Y, W, 32)
    twin = stream.copy()
    assert twin.learn(X, Y, W, 32) == stream.learn(X, Y, W, 32) < first
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(stream.trainer())


@pytest.mark.parametrize("link", [None, core.Adam_Link, core.BP_Link])
def test_warm_calls_go_on_while_another_thread_holds_the_gil(built, link):
    stream = built("robust").Stream.new(4, 8, 2)
    if link:
        network = layered([4, 8, 2], "tanh", ("softmax", "cross_entropy"), link)[0]
        stream = stream.of(core.Trainer(network))
    targets = np.full((50, 2), 0.5, np.float32)
    stream.learn(X[:50], targets, targets[:, :1].copy(), 50)
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(stream.work_without_gil, X[:50], targets, stream.weights)
        assert stream.hold_gil()
    working.result()


def test_a_handle_keeps_the_widths_of_its_rows(built):
    Stream = built("robust").Stream
    assert Stream.of(Stream.new(4, 8, 2, 1).trainer().copy()).widths() == (4, 2, 1)
    output = core.BP_Output_Node(2)
    core.Adam_Link(core.Input_Node([1, 0]), output)
    trainer = core.Trainer(core.Network(output))
    trainer.step(X, Y)
    stream = Stream.of(pickle.loads(pickle.dumps(trainer)))
    assert stream.widths() == (4, 2, 2)
    assert np.array_equal(stream.predict(X, 2), trainer.network.predict(X))


def test_wrong_use_raises(built):
    robust = built("robust")
    stream = robust.Stream.new(4, 8, 2)
    network = layered([4, 2], objective=("linear", robust.loss()))[0]
    for call, cause in [
        (lambda: setattr(stream, "weights", X[0]), "has 58 weights, not 4"),
        (lambda: setattr(stream, "weights", stream.weights * np.nan), "finite"),
        (lambda: stream.learn(X * np.nan, Y, W, 32), "holds nan"),
        (lambda: stream.learn(X, Y, X, 32), "weights need shape"),
        (lambda: robust.Stream().copy(), "NULL"),
        (lambda: robust.Stream.of(None), "Trainer or a Network"),
        (lambda: robust.Stream.of(network).learn(X, Y, W, 32), "frozen"),
        (lambda: core.Trainer(network).step(X, X), "each output needs a target"),
    ]:
        with pytest.raises((ValueError, TypeError), match=cause):
            call()


def test_it_grows_and_forks_chains(built):
    chain, network, grown, units = built("robust").select(X, Y, 2)
    assert chain.columns == (0, 2)
    assert chain.growth == core.Growth("tanh", rounds=4)
    squares = (network.copy().predict(X[600:], 2) - Y[600:]) ** 2
    assert chain.loss == pytest.approx(100 * squares.mean(), rel=1e-3)
    assert len(grown.weights) == 5 * units + (5 + units) * 2
    assert np.mean((grown.predict(X, 2) - Y) ** 2) < 0.05  # a straight line leaves 0.18


def test_a_module_built_for_another_version_does_not_import(python, tmp_path):
    declarations = (Path(core.__file__).parent / "api.pxd").read_text()
    later = tmp_path / "ialcore" / "core" / "api.pxd"
    later.parent.mkdir(parents=True)
    later.write_text(declarations.replace("ial_api_version_2", "ial_api_version_99"))
    for folder in later.parents[:2]:
        (folder / "__init__.pxd").touch()
    for name in ("setup.py", "xor.pyx"):
        shutil.copy(DOWNSTREAM / name, tmp_path)
    build(tmp_path)
    shutil.rmtree(tmp_path / "ialcore")
    code = "import sys; sys.path.append('.')\ntry: import xor\nexcept ImportError as e: print(e)"
    assert "ial_api_version_99" in python(code)
