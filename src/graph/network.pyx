"""A checked graph of nodes and links, and its forward pass."""
cimport cython

from ialcore.core.common cimport BRIEF, TILE, padded
from ialcore.core.links cimport Base_Link
from ialcore.core.nodes cimport Base_Node, Feed_Forward_Node, Input_Node
from ialcore.core.random cimport derive, key_of
from ialcore.core.table cimport Table, as_tables
from ialcore.core.watch cimport Poller, Watch, begin, end, poll
from ialcore.core.workspace cimport Workspace


cdef list sources_first(tuple outputs):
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
            for link in reversed((<Base_Node>node).links):
                for source in reversed(link.sources):
                    stack.append((source, False))
        elif not done[node]:
            raise ValueError(f"the links form a cycle through {node!r}")
    return order


@cython.final
cdef class Network:
    """The graph that ends in `outputs`, a node or a sequence of nodes, as it is wired now.

    The outputs' units are the columns of its predictions, and of its targets.
    """

    def __cinit__(self, outputs):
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
        self.nodes = tuple(sources_first(self.outputs))
        for node in self.nodes:
            if isinstance(node, Input_Node):
                if (<Input_Node>node).columns is None:
                    raise ValueError(f"{node!r} was not given its columns")
            elif not node.links:
                raise ValueError(f"no link leads to {node!r}")
        self.incoming = tuple([tuple(node.links) for node in self.nodes])
        self.spare = [None, None]

    @property
    def links(self):
        return tuple([link for links in self.incoming for link in links])

    def randomise(self, seed=0, spread=0.25):
        """Draw the learning links' weights uniformly within ±spread."""
        cdef Base_Link link
        for position, link in enumerate(self.links):
            if link.learns:
                link.draw(derive(key_of(seed), position), spread)
        return self

    cdef Workspace workspace(self, bint by_row, bint learning):
        return Workspace(self.nodes, self.incoming, self.outputs, by_row, learning)

    def run(self, inputs, Table base=None, *, bint raw=False, Watch watch=None):
        """The outputs as a Table; with `raw`, their net inputs. A pool gives its first candidate's.

        Many threads may run one network at once.
        """
        cdef tuple tables = as_tables(inputs)
        cdef Table first = tables[0]
        cdef Table out = Table(first.n_rows, self.n_outputs, first.level)
        if base is not None and (base.n_rows, base.n_columns) != (out.n_rows, out.n_columns):
            raise ValueError(f"the base needs {out.n_rows} rows of {out.n_columns} columns")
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
        """As run, as a float32 matrix."""
        return self.run(inputs, base, raw=raw).unpack()


cdef int run_tiles(Workspace space, Table out, Table base, Watch watch) except -1 nogil:
    cdef Poller poller
    cdef Py_ssize_t tile
    space.tile.targets = NULL
    begin(&poller)
    try:
        for tile in range(out.n_tiles):
            poll(&poller, watch, space.n_weights * TILE)
            space.visit(tile, 0, padded(min(out.n_rows - tile * TILE, <Py_ssize_t>TILE)), base)
            space.forward()
            space.write_outputs(out.tile(tile))
    finally:
        end(&poller)
    return 0
