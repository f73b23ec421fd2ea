"""The buffers of one call: each node's values and deltas, and its links laid out as terms."""
cimport cython
cimport numpy as cnp
from cpython.ref cimport PyObject
from libc.stdlib cimport free
from libc.string cimport memcpy, memset
from posix.stdlib cimport posix_memalign

from ialcore.core.common cimport PAD, TILE, Term, padded
from ialcore.core.links cimport Base_Link
from ialcore.core.nodes cimport (
    BP_Middle_Node, BP_Output_Node, Base_Node, Bias_Node, Input_Node, Slot,
)
from ialcore.core.table cimport Table, aligned_zeros

cnp.import_array()


cdef inline Py_ssize_t units_of(Base_Node node, const Slot* slot) noexcept nogil:
    """Those that a node computes."""
    return node.width * node.candidates if slot.n_inputs else 0


cdef int units_across(Base_Node node, const Slot* slot, bint is_long) noexcept:
    """So many of a node's units sum their gradient by units, and the others by rows.

    By units costs a transposition, and wastes the lanes past the last unit. By rows costs a vector
    of sums for each weight, which must stay in cache, and which only a long batch pays back.
    """
    cdef int units = node.width * node.candidates
    cdef Py_ssize_t weights = <Py_ssize_t>units * slot.n_learning
    if slot.n_learning < 8 or not (node.candidates == 1 or slot.shared_inputs):
        return 0
    if node.candidates > 1 or slot.output >= 0:  # the thesis recipe's bits depend on this choice
        return units if 5 * units >= 4 * padded(units) else 0
    if is_long and weights <= (2048 if units <= PAD else 1024):
        return 0
    if padded(units) - units <= 3:
        return units
    return 0 if units < 2 * PAD and weights <= 1024 else units // PAD * PAD


@cython.final
cdef class Workspace:
    """For a Network's checked graph. `by_row` lays values across units, for one row at a time."""

    def __cinit__(self, tuple nodes, tuple links, tuple outputs, bint by_row, bint learning):
        self.nodes, self.links, self.by_row, self.learning = nodes, links, by_row, learning
        self.n_nodes, self.n_outputs = len(nodes), len(outputs)
        self.node = <PyObject**>self.take(self.n_nodes * sizeof(PyObject*))
        self.slots = <Slot*>self.take(self.n_nodes * sizeof(Slot))
        self.outputs = <Py_ssize_t*>self.take(self.n_outputs * sizeof(Py_ssize_t))
        cdef dict slot_of = {nodes[i]: i for i in range(self.n_nodes)}
        cdef Base_Node node
        cdef Base_Link link
        cdef Py_ssize_t at, column = 0
        for at, node in enumerate(nodes):
            self.node[at] = <PyObject*>node
            self.slots[at].output = -1
            if isinstance(node, Input_Node):
                self.n_tables = max(self.n_tables, (<Input_Node>node).table + 1)
        for at, node in enumerate(outputs):
            self.outputs[at] = slot_of[node]
            self.slots[self.outputs[at]].output = column
            self.tile.active = node.candidates
            column += node.width
        self.table = <PyObject**>self.take(self.n_tables * sizeof(PyObject*))
        self.tile.inputs = <const float**>self.take(self.n_tables * sizeof(float*))
        self.tile.places = <const int**>self.take(self.n_tables * sizeof(int*))
        if learning:
            self.learners = <Learner*>self.take(sum(map(len, links)) * sizeof(Learner))
        for at in range(self.n_nodes):
            self.lay_out(&self.slots[at], nodes[at], links[at], slot_of)
        if learning:
            for at in range(self.n_nodes):
                if self.slots[at].deltas != NULL:
                    for link in links[at]:
                        self.add_downstream(&self.slots[at], link, slot_of)

    def __dealloc__(self):
        cdef void** block
        while self.blocks != NULL:
            block, self.blocks = self.blocks, <void**>self.blocks[0]
            free(block)

    cdef void* take(self, size_t size) except NULL:
        """Zeroed memory on a cache line, freed with the workspace."""
        cdef void* block
        if posix_memalign(&block, 64, size + 64):
            raise MemoryError()
        memset(block, 0, size + 64)
        (<void**>block)[0] = self.blocks
        self.blocks = <void**>block
        return <char*>block + 64

    cdef const float** columns_of(self, float* values, int units) except NULL:
        cdef const float** columns = <const float**>self.take(units * sizeof(float*))
        cdef Py_ssize_t u
        if values != NULL:
            for u in range(units):
                columns[u] = values + u * (1 if self.by_row else TILE)
        return columns

    cdef lay_out(self, Slot* slot, Base_Node node, tuple links, dict slot_of):
        cdef int u, units = node.width * node.candidates
        cdef bint learns = self.learning and isinstance(node, BP_Output_Node)
        # gradient_by_units reads whole vectors of units, so a learning node has spare columns.
        cdef size_t size = sizeof(float) * (
            padded(units) if self.by_row else (padded(units) if learns else units) * TILE
        )
        if isinstance(node, Bias_Node):
            slot.values = <float*>self.take(TILE * sizeof(float))
            for u in range(TILE):
                slot.values[u] = 1
        elif not isinstance(node, Input_Node):
            slot.values = <float*>self.take(size)
        slot.columns = self.columns_of(slot.values, units)
        if not links:
            return
        if learns and slot.output >= 0 and not self.by_row:
            slot.deltas, slot.delta_columns = slot.values, slot.columns
        elif learns:
            slot.deltas = <float*>self.take(size)
            slot.delta_columns = self.columns_of(slot.deltas, units)

        cdef Base_Link link
        cdef Base_Node source
        cdef Term term
        cdef Py_ssize_t row, fan_in = 0
        for link in links:
            fan_in += link.block.rows
        self.n_weights += fan_in * units
        slot.inputs = <Term*>self.take((1 + learns) * fan_in * sizeof(Term))
        slot.learning = slot.inputs + fan_in
        slot.shared_inputs = slot.output < 0  # an output's candidates each start from the base
        for link in links:
            if learns and link.learns:
                self.learners[self.n_learners] = Learner(
                    <PyObject*>link, slot.learning + slot.n_learning, slot.deltas
                )
                self.n_learners += 1
            row = 0
            for source in link.sources:
                term = Term(self.slots[<Py_ssize_t>slot_of[source]].columns, NULL, NULL,
                            source.width if source.candidates > 1 else 0, node.width, 1)
                slot.shared_inputs &= term.x_step == 0
                for _ in range(source.width):
                    term.w = link.block.w + row * link.block.stride
                    if learns and link.learns:
                        term.g = link.block.g + row * link.block.stride
                        slot.learning[slot.n_learning] = term
                        slot.n_learning += 1
                    slot.inputs[slot.n_inputs] = term
                    slot.n_inputs += 1
                    term.x += 1
                    row += 1

        if node.own_floats(self.by_row):
            slot.own = <float*>self.take(node.own_floats(self.by_row) * sizeof(float))
            return
        if slot.n_learning == 0 or self.by_row:
            return
        for u in range(2):
            slot.across[u] = units_across(node, slot, u)
        if max(slot.across[0], slot.across[1]) and self.tile.scratch == NULL:
            self.tile.scratch = <float*>self.take(TILE * 4 * PAD * sizeof(float))
        units -= min(slot.across[0], slot.across[1])
        slot.partial = <float*>self.take(
            padded(<Py_ssize_t>slot.n_learning * units) * PAD * sizeof(float)
        )

    cdef add_downstream(self, Slot* slot, Base_Link link, dict slot_of):
        """Let the middle nodes among the link's sources read its target's deltas."""
        cdef Base_Node source
        cdef Slot* upstream
        cdef Term* terms
        cdef Py_ssize_t u, row = 0
        for source in link.sources:
            if isinstance(source, BP_Middle_Node):
                upstream = &self.slots[<Py_ssize_t>slot_of[source]]
                terms = <Term*>self.take((upstream.n_downstream + link.width) * sizeof(Term))
                if upstream.n_downstream:
                    memcpy(terms, upstream.downstream, upstream.n_downstream * sizeof(Term))
                for u in range(link.width):
                    terms[upstream.n_downstream + u] = Term(
                        slot.delta_columns + u, link.block.w + row * link.block.stride + u, NULL,
                        link.width, link.width, link.block.stride,
                    )
                upstream.downstream = terms
                upstream.n_downstream += link.width
            row += source.width

    cdef bind(self, tuple tables):
        """Take the input tables, if they have every column that a node reads."""
        cdef Input_Node node
        cdef Py_ssize_t i
        if len(tables) < self.n_tables:
            raise ValueError(f"the network reads {self.n_tables} tables, but got {len(tables)}")
        for each in self.nodes:
            if isinstance(each, Input_Node):
                node = each
                if node.last >= (<Table>tables[node.table]).n_columns:
                    raise ValueError(
                        f"{node!r} reads column {node.last} (counted from 0), but the inputs "
                        f"have {tables[node.table].n_columns} columns"
                    )
        self.tables = tables
        self.tile.kernels = (<Table>tables[0]).kernels
        for i in range(self.n_tables):
            self.table[i] = <PyObject*>tables[i]
            self.tile.places[i] = (<Table>tables[i]).place

    cdef void visit(self, Py_ssize_t tile, int row, int rows, Table base) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.n_tables):
            self.tile.inputs[i] = (<Table>self.table[i]).tile(tile) + row
        self.tile.base = NULL if base is None else base.tile(tile) + row
        self.tile.rows = rows

    cdef int keep(self, Py_ssize_t n_tiles) except -1 with gil:
        """Make room for the values of so many tiles, between their forward and backward passes."""
        cdef Py_ssize_t i, columns = 0
        for i in range(self.n_nodes):
            columns += n_tiles * self.kept_columns(i)
        self.kept, self.n_kept = aligned_zeros(1, columns, TILE), n_tiles
        cdef float* start = <float*>cnp.PyArray_DATA(self.kept)
        for i in range(self.n_nodes):
            self.slots[i].kept = start
            start += n_tiles * self.kept_columns(i) * TILE
        self.select(0)
        return 0

    cdef Py_ssize_t kept_columns(self, Py_ssize_t i) noexcept nogil:
        """An output's values become its deltas, of which gradient_by_units reads whole vectors."""
        cdef Py_ssize_t units = units_of(<Base_Node>self.node[i], &self.slots[i])
        return padded(units) if self.slots[i].output >= 0 and self.slots[i].across[0] else units

    cdef void select(self, Py_ssize_t kept) noexcept nogil:
        """Point the nodes at one of the kept tiles."""
        cdef Py_ssize_t i, u
        cdef Slot* slot
        for i in range(self.n_nodes):
            slot = &self.slots[i]
            if slot.n_inputs:
                slot.values = slot.kept + kept * self.kept_columns(i) * TILE
            for u in range(units_of(<Base_Node>self.node[i], slot)):
                slot.columns[u] = slot.values + u * TILE
            if slot.output >= 0:
                slot.deltas = slot.values

    cdef void recall(self) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.n_nodes):
            (<Base_Node>self.node[i]).recall(&self.slots[i], &self.tile)

    cdef void forward(self) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.n_nodes):
            if self.by_row:
                (<Base_Node>self.node[i]).forward_row(&self.slots[i], &self.tile)
            else:
                (<Base_Node>self.node[i]).forward(&self.slots[i], &self.tile)

    cdef void backward(self) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.n_nodes - 1, -1, -1):
            if self.slots[i].deltas == NULL:
                continue
            if self.by_row:
                (<Base_Node>self.node[i]).backward_row(&self.slots[i], &self.tile)
            else:
                (<Base_Node>self.node[i]).backward(&self.slots[i], &self.tile)

    cdef void finish(self) noexcept nogil:
        """Complete the links' gradients."""
        cdef Py_ssize_t i
        for i in range(self.n_nodes):
            if self.slots[i].n_learning:
                (<Base_Node>self.node[i]).finish(&self.slots[i], &self.tile)

    cdef void write_outputs(self, float* tile) noexcept nogil:
        """Copy the first candidate's outputs into tile[outputs][TILE]."""
        cdef Py_ssize_t i, u
        cdef Slot* slot
        for i in range(self.n_outputs):
            slot = &self.slots[self.outputs[i]]
            for u in range(self.output_width(i)):
                memcpy(tile + (slot.output + u) * TILE, slot.columns[u],
                       (1 if self.by_row else self.tile.rows) * sizeof(float))

    cdef float* kept_outputs(
        self, Py_ssize_t output, Py_ssize_t kept, int candidate,
    ) noexcept nogil:
        """[width][TILE] of one output node's candidate."""
        cdef Py_ssize_t i = self.outputs[output]
        cdef Py_ssize_t column = kept * self.kept_columns(i) + candidate * self.output_width(output)
        return self.slots[i].kept + column * TILE
