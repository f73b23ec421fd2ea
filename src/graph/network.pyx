"""A checked graph of nodes and links, and its forward pass."""
cimport cython
cimport numpy as cnp

from ialcore.core.arrays cimport Choice, Matrix, describe_matrix
from ialcore.core.common cimport BRIEF, TILE, padded
from ialcore.core.links cimport BP_Link, Base_Link
from ialcore.core.nodes cimport Base_Node, Feed_Forward_Node, Input_Node
from ialcore.core.random cimport derive, key_of
from ialcore.core.table cimport Table, as_tables
from ialcore.core.watch cimport Poller, Watch, begin, end, poll
from ialcore.core.workspace cimport Workspace

from copy import deepcopy

cnp.import_array()


cdef tuple links_to(Base_Node node, dict counts):
    """Links are only ever added, so their number tells a node's wiring at an earlier time."""
    return tuple(node.links if counts is None else node.links[:counts[node]])


cdef list sources_first(tuple outputs, dict counts):
    """Every node that the outputs depend on, each after its sources."""
    cdef list order = [], stack = [(node, False) for node in reversed(outputs)]
    cdef dict done = {}
    cdef Base_Link link
    while stack:
        node, leaving = stack.pop()
        if leaving:
            done[node] = True
            order.append(node)
        elif node not in done:
            done[node] = False
            stack.append((node, True))
            for link in reversed(links_to(node, counts)):
                for source in reversed(link.sources):
                    stack.append((source, False))
        elif not done[node]:
            raise ValueError(f"the links form a cycle through {node!r}")
    return order


@cython.final
cdef class Network:
    """A checked graph of nodes and links, which can predict and be trained.

    It consists of everything that leads to its outputs at the time when it is made. The links must
    not form a cycle. Many threads may predict with one network at once.

    Parameters
    ----------
    outputs : Feed_Forward_Node or sequence of them
        The output nodes. Their units, in order, are the columns of the predictions and of the
        targets.

    Attributes
    ----------
    nodes : tuple of Base_Node
        All nodes, each after those that it reads.
    links : tuple of Base_Link
        All links, in the order of the nodes that they lead to.
    n_inputs, n_outputs : int
        The number of columns that the inputs must at least have, and the number of output units.
    candidates : int
        The number of candidates, which is 1 unless the network is a pool.
    """

    def __cinit__(self, outputs, dict _counts=None):
        self.outputs = tuple(outputs) if isinstance(outputs, (list, tuple)) else (outputs,)
        if not self.outputs or len(set(self.outputs)) < len(self.outputs):
            raise ValueError("a network needs output nodes, each given once")
        cdef Base_Node node
        for output in self.outputs:
            if not isinstance(output, Feed_Forward_Node) or not output.width:
                raise TypeError(f"{output!r} cannot be an output: it takes no weighted sum")
            if output.candidates != self.outputs[0].candidates:
                raise ValueError("all output nodes need the same number of candidates")
            self.n_outputs += output.width
        self.candidates = self.outputs[0].candidates
        self.nodes = tuple(sources_first(self.outputs, _counts))
        self.incoming = tuple([links_to(node, _counts) for node in self.nodes])
        for node, links in zip(self.nodes, self.incoming):
            if isinstance(node, Input_Node):
                if (<Input_Node>node).columns is None:
                    raise ValueError(f"{node!r} was not given its columns")
                self.n_inputs = max(self.n_inputs, (<Input_Node>node).last + 1)
            elif not links:
                raise ValueError(f"no link leads to {node!r}; connect it before making the Network")
        self.spare, self.predictors = [None, None], [None, None]

    def __reduce__(self):
        # Sources come first, so that a deep network takes no deep recursion.
        counts = [(node, len(links)) for node, links in zip(self.nodes, self.incoming)]
        return rewired, (counts, self.outputs)

    def copy(self):
        """Return another network like it, with its own weights and all that its links remember."""
        return deepcopy(self)

    def __copy__(self):
        return deepcopy(self)

    @property
    def links(self):
        return tuple([link for links in self.incoming for link in links])

    def randomise(self, seed=0, double spread=0.25):
        """Start afresh: every link that learns draws new weights, and forgets all else.

        Parameters
        ----------
        seed : int or tuple of int
            The same seed gives the same weights.
        spread : float
            The weights are drawn uniformly within plus and minus this number, which is above 0.

        Returns
        -------
        Network
            The network itself.
        """
        if not 0 < spread < 1e30:
            raise ValueError(f"spread must be a finite number above 0, got {spread}")
        cdef Base_Link link
        for link in self.links:
            if link.busy:
                raise RuntimeError("a network cannot be randomised while it is being trained")
        for position, link in enumerate(self.links):
            if link.learns:
                link.draw(derive(key_of(seed), position), spread)
                (<BP_Link>link).forget()
        return self

    cdef Workspace workspace(self, bint by_row, bint learning):
        return Workspace(self.nodes, self.incoming, self.outputs, by_row, learning)

    def run(self, inputs, Table base=None, *, bint raw=False, Watch watch=None):
        """Compute the outputs as a packed table. A pool gives those of its first candidate.

        Parameters
        ----------
        inputs : Table, tuple of Table, or array-like
            The rows to compute. A tuple holds several input tables with the same rows.
        base : Table, optional
            A net input for each row and output, to which the output nodes add their own.
        raw : bool
            Whether to give the net inputs of the outputs, before their activation.
        watch : Watch, optional
            A means to cancel the work, or to give it a deadline.

        Returns
        -------
        Table
            A row for each input row, and a column for each output unit.
        """
        cdef tuple tables = as_tables(inputs)
        cdef Table first = tables[0]
        cdef Table out = Table(first.n_rows, self.n_outputs, first.level)
        if base is not None and (base.n_rows, base.n_columns) != (out.n_rows, out.n_columns):
            raise ValueError(
                f"the base needs {out.n_rows} rows of {out.n_columns} columns, like the outputs"
            )
        cdef bint by_row = first.n_rows == 1 and self.candidates == 1
        # The spare workspace is taken under the GIL; a thread that finds none makes its own.
        cdef Workspace space = self.spare[by_row]
        self.spare[by_row] = None
        if space is None:
            space = self.workspace(by_row, False)
        space.bind(tables)
        space.tile.raw = raw
        if space.n_weights * out.n_rows < BRIEF:
            run_tiles(space, out, base, watch)
        else:
            with nogil:
                run_tiles(space, out, base, watch)
        space.tables = None
        self.spare[by_row] = space
        return out

    def predict(self, inputs, Table base=None, *, bint raw=False):
        """Compute the outputs as a NumPy matrix.

        Parameters
        ----------
        inputs, base, raw
            These are as for `run`.

        Returns
        -------
        ndarray of float32
            A row for each input row, and a column for each output unit.
        """
        if base is not None or not isinstance(inputs, cnp.ndarray):
            return self.run(inputs, base, raw=raw).unpack()
        cdef Matrix matrix
        _inputs = describe_matrix(&matrix, inputs)
        if matrix.n_rows == 0:
            raise ValueError("the data is empty: it has no rows")
        cdef bint by_row = matrix.n_rows == 1 and self.candidates == 1
        cdef Predictor predictor = self.predictors[by_row]  # taken as a spare workspace is
        self.predictors[by_row] = None
        if predictor is None or predictor.inputs.n_columns != matrix.n_columns:
            predictor = Predictor(self, matrix.n_columns, by_row, None)
        cdef cnp.npy_intp[2] shape = [matrix.n_rows, self.n_outputs]
        cdef cnp.ndarray out = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT32, 0)
        predictor.space.tile.raw = raw
        if predictor.space.n_weights * matrix.n_rows < BRIEF:
            predictor.predict(&matrix, <float*>out.data)
        else:
            with nogil:
                predictor.predict(&matrix, <float*>out.data)
        self.predictors[by_row] = predictor
        return out


def rewired(counts, outputs):
    return Network(outputs, dict(counts))


@cython.final
cdef class Predictor:
    """Runs a network on rows that are not packed, through one tile. `by_row` is for one row."""

    def __cinit__(self, Network network not None, Py_ssize_t n_columns, bint by_row, level):
        self.inputs = Table(TILE, n_columns, level)
        self.outputs = Table(TILE, network.n_outputs, level)
        self.space = network.workspace(by_row, False)
        self.space.bind((self.inputs,))

    cdef int predict(self, const Matrix* X, float* out) except -1 nogil:
        cdef Choice choice = Choice(NULL, 0, 0)
        cdef Poller poller
        begin(&poller)
        try:
            while choice.first < X.n_rows:
                poll(&poller, None, self.space.n_weights * TILE)
                choice.n_rows = min(X.n_rows - choice.first, <Py_ssize_t>TILE)
                self.inputs.load(X, choice, "the inputs", None, None)
                run_tile(self.space, 0, choice.n_rows, self.outputs, None)
                self.outputs.unload(out + choice.first * self.outputs.n_columns, choice.n_rows)
                choice.first += TILE
        finally:
            end(&poller)
        return 0


cdef inline void run_tile(
    Workspace space, Py_ssize_t tile, Py_ssize_t n_rows, Table out, Table base,
) noexcept nogil:
    space.tile.targets = NULL
    space.visit(tile, 0, padded(n_rows), base)
    space.forward()
    space.write_outputs(out.tile(tile))


cdef int run_tiles(Workspace space, Table out, Table base, Watch watch) except -1 nogil:
    cdef Poller poller
    cdef Py_ssize_t tile
    begin(&poller)
    try:
        for tile in range(out.n_tiles):
            poll(&poller, watch, space.n_weights * TILE)
            run_tile(space, tile, min(out.n_rows - tile * TILE, <Py_ssize_t>TILE), out, base)
    finally:
        end(&poller)
    return 0
