"""Growing chains along many orders in one call without the GIL, each shared prefix once."""
cimport cython
cimport numpy as cnp
from cpython.ref cimport PyObject
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from ialcore.core.common cimport TILE, Activation
from ialcore.core.links cimport Base_Link
from ialcore.core.losses cimport Own_Loss
from ialcore.core.measures cimport Assessor, Score, activate, add_to_mean
from ialcore.core.network cimport Network, run_tiles
from ialcore.core.nodes cimport Input_Node
from ialcore.core.pool cimport Grower, Pool
from ialcore.core.random cimport derive, key_of
from ialcore.core.table cimport Data, Rows, Table
from ialcore.core.watch cimport Watch
from ialcore.core.workspace cimport Workspace

import numpy as np

from ialcore.core.chain import TOP, Stage
from ialcore.core.nodes import Bias_Node, Feed_Forward_Node
from ialcore.core.subnetwork import Subnetwork

cnp.import_array()

cdef extern from "Python.h" nogil:
    PyObject* item "PyList_GET_ITEM"(PyObject* items, Py_ssize_t at)

cdef enum:
    MOST_MOULDS = 32  # a chain that reads all needs another at each depth; the oldest gives way

cdef enum Figure:
    LOSS, ERROR, TEST_ERROR, UNITS, DIRECT_EFFORT, POOL_EFFORT = 7, N_FIGURES = 10


@cython.final
cdef class Frozen:
    """A frozen sub-network of one size, which takes the weights of any other of that size."""

    cdef Workspace space
    cdef Base_Link into_hidden, into_output

    def __cinit__(self, subnetwork, list direct, list hidden, Data data not None):
        output = Feed_Forward_Node(data.targets.n_columns)
        for units in subnetwork.wire(direct, hidden, Bias_Node(), output):
            (self.into_hidden,) = units.incoming
        (self.into_output,) = output.incoming
        self.space = (<Network>Network(output)).workspace(False, False)
        self.space.bind(data.inputs)

    cdef int add_to(self, Table net, Grower grower, Watch watch) except -1 nogil:
        load(self.into_output, grower.best_output, grower.n_outputs)
        if self.into_hidden is not None:
            load(self.into_hidden, grower.hidden, grower.max_units)
        return run_tiles(self.space, net, net, watch)


cdef void load(Base_Link link, const float* weights, Py_ssize_t stride) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(link.block.rows):
        memcpy(link.block.w + row * link.block.stride, weights + row * stride,
               link.width * sizeof(float))


@cython.final
cdef class Mould:
    """The wiring that grows a sub-network of so many inputs, whichever columns those are.

    Making nodes and links takes the GIL, so they are made once, and pointed at other columns.
    """

    cdef Data data
    cdef Grower grower
    cdef Watch watch
    cdef Input_Node new, seen
    cdef list direct, hidden
    cdef list frozen  # by size, each made when it is first needed
    cdef int n_new, n_seen
    cdef object activation

    def __cinit__(self, Data data not None, int n_new, int n_seen, objective, growth, Watch watch):
        self.data, self.watch, self.n_new, self.n_seen = data, watch, n_new, n_seen
        self.activation = growth.activation
        self.new = Input_Node([0] * n_new)
        self.direct, self.hidden = [self.new], []
        if len(data.inputs) > 1:  # a collapse reads the old outputs too
            self.direct.append(Input_Node(data.targets.n_columns, table=1))
        if n_seen:
            self.seen = Input_Node([0] * n_seen)
            self.hidden = [self.seen]
        self.grower = Grower(data, self.direct, self.hidden, objective, growth, 0, watch)
        self.frozen = [None] * (self.grower.max_units + 1)

    cdef int grow(self, Table net, const int* end, uint64_t key, double* figures) except -1 nogil:
        """Grow on the columns that come last before `end`, and add the result to `net`."""
        memcpy(self.new.positions, end - self.n_new, self.n_new * sizeof(int))
        if self.n_seen:
            memcpy(self.seen.positions, end - self.n_seen, self.n_seen * sizeof(int))
        self.data.base.fill_from(net)
        self.grower.grow(key)
        cdef int units = self.grower.best_units
        figures[<int>UNITS] += units
        add_effort(figures + <int>DIRECT_EFFORT, self.grower.direct)
        add_effort(figures + <int>POOL_EFFORT, self.grower.pool)
        if item(<PyObject*>self.frozen, units) == <PyObject*>None:
            with gil:
                self.frozen[units] = Frozen(self.subnetwork(), self.direct, self.hidden, self.data)
        return (<Frozen>item(<PyObject*>self.frozen, units)).add_to(net, self.grower, self.watch)

    cdef subnetwork(self):
        return Subnetwork(self.activation, *self.grower.grown())


cdef void add_effort(double* figures, Pool pool) noexcept nogil:
    if pool is not None:
        figures[0] += pool.seconds
        figures[1] += pool.epochs
        figures[2] += pool.trained


cdef Table table_like(Table table):
    return Table(table.n_rows, table.n_columns, table.level)


@cython.final
cdef class Member:
    """One chain, as far as the walk has taken it."""

    cdef object chain
    cdef Data data      # on a base that growing may use up
    cdef Watch watch
    cdef Table net
    cdef list saved     # by depth: the net input there, if a later order goes on from it
    cdef list stages    # by depth, if the chains are to be kept
    cdef list moulds
    cdef Mould top
    cdef Py_ssize_t n_made, first
    cdef uint64_t key, top_part
    cdef bint reads_all

    def __cinit__(self, chain, Table scratch, forks, Watch watch):
        self.chain, self.watch, self.reads_all = chain, watch, chain.reads_all
        self.data = chain.data.on(scratch)
        self.net = table_like(scratch) if chain.net is None else chain.net.copy()
        self.saved = [self.net.copy() if is_fork else None for is_fork in forks]
        self.stages = [None] * (len(forks) - 1)
        self.moulds = [None] * MOST_MOULDS
        self.key, self.top_part, self.first = key_of(chain.seed), TOP, len(chain.stages)

    cdef PyObject* mould(self, int n_new, int n_seen) except NULL nogil:
        cdef Py_ssize_t at
        cdef PyObject* each
        for at in range(min(self.n_made, <Py_ssize_t>MOST_MOULDS)):
            each = item(<PyObject*>self.moulds, at)
            if (<Mould>each).n_new == n_new and (<Mould>each).n_seen == n_seen:
                return each
        at = self.n_made % MOST_MOULDS
        with gil:
            self.moulds[at] = Mould(
                self.data, n_new, n_seen, self.chain.objective, self.chain.growth, self.watch
            )
        self.n_made += 1
        return item(<PyObject*>self.moulds, at)

    cdef PyObject* extend(
        self, Py_ssize_t depth, const int* end, int n_new, int n_all, bint units, double* figures,
    ) except NULL nogil:
        """As Chain.extend. Returns the Mould, which still holds the weights."""
        cdef PyObject* mould = self.mould(n_new, (n_all if self.reads_all else n_new) * units)
        (<Mould>mould).grow(self.net, end, derive(self.key, self.first + depth), figures)
        if item(<PyObject*>self.saved, depth + 1) != <PyObject*>None:
            (<Table>item(<PyObject*>self.saved, depth + 1)).fill_from(self.net)
        return mould

    cdef void go_back(self, Py_ssize_t depth) noexcept nogil:
        self.net.fill_from(<Table>item(<PyObject*>self.saved, depth))

    cdef int collapse(
        self, Py_ssize_t depth, const int* end, Table outputs, Activation kind, double* figures,
    ) except -1 nogil:
        """As Chain.collapse. The top's net input takes the place of the chain's."""
        cdef uint64_t key = derive(derive(self.key, self.first + depth), self.top_part)
        outputs.fill_from(self.net)
        activate(outputs, kind)
        memset(self.net.start, 0, self.net.size() * sizeof(float))
        return self.top.grow(self.net, end, key, figures)

    cdef as_chain(self):
        stages = (*self.chain.stages, *self.stages)
        return self.chain._replace(data=self.data.on(self.net.copy()), stages=stages)


@cython.final
cdef class Tree:
    """The members' chains, grown along each of `orders`: [orders, stages] of positions in `steps`.

    A step is the columns of a stage, and whether it may have hidden units. An order goes on from
    what it shares with the one before, so sort them. The members share their validation rows, and
    their mean net input is scored. The orders marked in `collapsed` also get a top, grown by
    `collapse`; of those marked in `kept`, the chains are built. Every figure has the bits that
    Chain.extend and Chain.collapse give.

    `grow` fills these:

    shared   [orders] the stages that each took over from the order before
    figures  [orders, stages + 1, 10] of each stage, then of the top: validation loss and error,
             test error, units, and the seconds, epochs and candidates of the two phases
    nets     [orders, 2, tiles, outputs, rows] with `with_nets`: the chain's and the top's mean net
             input, in the tiles of the `test` rows
    chains   the members' chains, by the position of a kept order
    """

    cdef readonly cnp.ndarray shared, figures, nets
    cdef readonly dict chains
    cdef list members, steps
    cdef Assessor assessor
    cdef Rows validation, test
    cdef Table mean, outputs
    cdef const int[:, ::1] orders
    cdef const int[::1] step_columns, step_starts
    cdef const cnp.uint8_t[::1] step_units, collapsed, kept
    cdef int[::1] columns  # along the order that is being grown
    cdef int n_members, n_given
    cdef bint keeps

    def __cinit__(
        self, chains, steps, orders, Rows test not None, *, collapse=None, collapsed=False,
        kept=False, bint with_nets=False, Watch watch=None,
    ):
        cdef Member member
        cdef Data data = chains[0].data
        self.steps = [tuple(columns) for columns, _ in steps]
        orders = np.array(orders, np.intc, order="C")
        check_tree(chains, self.steps, orders, test)
        n_orders, n_stages = orders.shape
        widths = np.array([len(columns) for columns in self.steps], np.intc)
        self.orders = orders
        self.step_columns = np.concatenate(self.steps, dtype=np.intc)
        self.step_starts = np.append(0, widths.cumsum()).astype(np.intc)
        self.step_units = np.array([units for _, units in steps], np.uint8)
        self.collapsed = np.full(n_orders, collapsed, bool).view(np.uint8)
        self.kept = np.full(n_orders, kept, bool).view(np.uint8)
        self.keeps = np.any(kept)
        self.n_given = len(chains[0].columns)
        totals = self.n_given + widths[orders].sum(axis=1)
        self.columns = np.append(chains[0].columns, np.zeros(totals.max())).astype(np.intc)

        is_same = np.logical_and.accumulate(orders[1:] == orders[:n_orders - 1], axis=1)
        self.shared = np.append(0, is_same.sum(axis=1)).astype(np.intp)
        forks = np.bincount(self.shared[1:], minlength=n_stages + 1) > 0
        scratch = table_like(data.targets)
        self.members = [Member(chain, scratch, forks, watch) for chain in chains]
        self.n_members = len(chains)
        self.assessor = Assessor(data.targets, chains[0].objective)
        if isinstance(self.assessor.function, Own_Loss):
            raise ValueError("a tree takes only the built-in losses")
        self.assessor.check(data.validation)
        self.assessor.check(test)
        self.validation, self.test = data.validation, test
        self.mean = table_like(scratch)
        self.figures = np.zeros((n_orders, n_stages + 1, N_FIGURES))
        self.chains = {}
        if with_nets:
            shape = n_orders, 2, test.n_tiles, data.targets.n_columns, TILE
            self.nets = np.zeros(shape, np.float32)
        if np.any(collapsed):
            if totals.min() != totals.max():
                raise ValueError("orders that get a top must all have as many columns")
            self.outputs = table_like(scratch)
            for member in self.members:
                data = member.data
                data = Data(
                    (*data.inputs, self.outputs), data.targets, data.train, data.validation, scratch
                )
                member.top = Mould(data, totals[0], 0, member.chain.objective, collapse, watch)

    def grow(self):
        if self.members is None:
            raise RuntimeError("a tree grows only once")
        cdef list members = self.members
        cdef Py_ssize_t order
        self.members = None
        with nogil:
            for order in range(self.orders.shape[0]):
                self.follow(members, order)
        return self

    cdef int follow(self, list members, Py_ssize_t order) except -1 nogil:
        cdef Py_ssize_t m, depth, step, n_stages = self.orders.shape[1]
        cdef Py_ssize_t shared = (<Py_ssize_t*>self.shared.data)[order]
        cdef Py_ssize_t stride = (n_stages + 1) * N_FIGURES
        cdef double* figures = <double*>self.figures.data + order * stride
        cdef int* end = &self.columns[self.n_given]
        cdef int n_new
        cdef PyObject* member
        cdef PyObject* mould
        if order:
            memcpy(figures, figures - stride, shared * N_FIGURES * sizeof(double))
            for m in range(self.n_members):
                (<Member>item(<PyObject*>members, m)).go_back(shared)
        for depth in range(n_stages):
            step = self.orders[order, depth]
            n_new = self.step_starts[step + 1] - self.step_starts[step]
            memcpy(end, &self.step_columns[self.step_starts[step]], n_new * sizeof(int))
            end += n_new
            if depth >= shared:
                for m in range(self.n_members):
                    member = item(<PyObject*>members, m)
                    mould = (<Member>member).extend(
                        depth, end, n_new, end - &self.columns[0], self.step_units[step], figures
                    )
                    if self.keeps:
                        self.keep_stage(<Member>member, <Mould>mould, depth, step)
                self.score(members, figures)
            figures += N_FIGURES
        self.keep_net(members, 2 * order)
        if self.kept[order]:
            self.keep_chains(members, order)
        if self.collapsed[order]:
            for m in range(self.n_members):
                (<Member>item(<PyObject*>members, m)).collapse(
                    n_stages, end, self.outputs, self.assessor.kind, figures
                )
            self.score(members, figures)
            self.keep_net(members, 2 * order + 1)
        return 0

    cdef void average(self, list members) noexcept nogil:
        cdef int m
        for m in range(self.n_members):
            add_to_mean(self.mean, (<Member>item(<PyObject*>members, m)).net, m, self.n_members)

    cdef void score(self, list members, double* figures) noexcept nogil:
        self.average(members)
        cdef Score score = self.assessor.score(self.mean, self.validation)
        figures[<int>LOSS], figures[<int>ERROR] = score.loss, score.error
        figures[<int>TEST_ERROR] = self.assessor.score(self.mean, self.test).error

    cdef void keep_net(self, list members, Py_ssize_t place) noexcept nogil:
        cdef Py_ssize_t i, size = self.mean.n_columns * TILE
        if self.nets is None:
            return
        self.average(members)
        for i in range(self.test.n_tiles):
            memcpy(<float*>self.nets.data + (place * self.test.n_tiles + i) * size,
                   self.mean.tile(self.test.parts[i].tile), size * sizeof(float))

    cdef int keep_chains(self, list members, Py_ssize_t order) except -1 with gil:
        self.chains[order] = tuple([(<Member>member).as_chain() for member in members])
        return 0

    cdef int keep_stage(
        self, Member member, Mould mould, Py_ssize_t depth, Py_ssize_t step,
    ) except -1 with gil:
        cdef Score score = self.assessor.score(member.net, self.validation)
        member.stages[depth] = Stage(self.steps[step], mould.subnetwork(), score.loss, score.error)
        return 0


cdef check_tree(chains, list steps, orders, Rows test):
    """The walk itself checks no position."""
    cdef Data data, first = chains[0].data
    columns = [*chains[0].columns, *[column for step in steps for column in step]]
    if orders.ndim != 2 or not orders.size or not 0 <= orders.min() <= orders.max() < len(steps):
        raise ValueError(f"expected a matrix of positions among the {len(steps)} steps")
    if first.validation is None or test.weights.n_rows != first.targets.n_rows:
        raise ValueError("a tree needs validation rows, and test rows of the same table")
    for chain in chains:
        data = chain.data
        if data.targets is not first.targets or len(data.inputs) > 1:
            raise ValueError("a tree's chains must share their targets, and read one table each")
        if not all(steps) or not 0 <= min(columns) <= max(columns) < data.inputs[0].n_columns:
            raise ValueError(f"each step needs some of the {data.inputs[0].n_columns} columns")
