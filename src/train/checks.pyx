"""Refusing a training that cannot be meant."""
from libc.math cimport INFINITY, fabs

from ialcore.core.common cimport SOFTMAX, TILE
from ialcore.core.links cimport Base_Link, Epoch_BP_Link
from ialcore.core.losses cimport Loss
from ialcore.core.network cimport Network
from ialcore.core.nodes cimport BP_Middle_Node, BP_Output_Node, Base_Node, Slot
from ialcore.core.table cimport Part, Rows, Table
from ialcore.core.workspace cimport Workspace

cdef float ROUNDING = 1e-5  # of one target
cdef float SUM_ROUNDING = 0.02  # of a row's probabilities, which may have been printed short


cdef bint check_wiring(Network network) except -1:
    """Whether it learns per pattern. Raises unless every error has a path to every learner."""
    cdef Base_Node node, source
    cdef Base_Link link
    cdef set rules = set()
    by_epoch_only = None
    for node, links in zip(network.nodes, network.incoming):
        takes_target = isinstance(node, BP_Output_Node) and not isinstance(node, BP_Middle_Node)
        if takes_target != (node in network.outputs):
            raise ValueError(
                f"{node!r} is an output node inside the network" if takes_target else
                f"{node!r} cannot be trained as an output: use a BP_Output_Node"
            )
        if takes_target and node.loss != network.outputs[0].loss:
            raise ValueError("all output nodes need the same loss")
        if isinstance(node, BP_Middle_Node) and node.candidates != network.candidates:
            raise ValueError(f"{node!r} needs {network.candidates} candidates, like the outputs")
        if not isinstance(node, BP_Output_Node) and node.candidates > 1:
            raise ValueError(
                f"{node!r} is frozen, so it cannot have candidates; use a BP_Middle_Node"
            )
        is_sum = not node.own_floats(False)
        if not is_sum or (takes_target and not (<BP_Output_Node>node).loss_function.by_pattern):
            by_epoch_only = node
        for link in links:
            if link.learns:
                rules.add(isinstance(link, Epoch_BP_Link))
            elif link.candidates > 1:
                raise ValueError(f"every link to the candidates of {node!r} must learn")
            for source in link.sources:
                if source in network.outputs:
                    raise ValueError(
                        f"the output {source!r} feeds {node!r}, but in training an output cannot "
                        "feed another node"
                    )
                passes_error = is_sum and isinstance(node, BP_Output_Node)
                if isinstance(source, BP_Middle_Node) and not passes_error:
                    raise ValueError(
                        f"{node!r} passes no error back to {source!r}, which therefore cannot "
                        "learn; make that a frozen BP_Node, or let it feed only middle and output "
                        "nodes that take a weighted sum"
                    )
    if not rules:
        raise ValueError(
            "no link of the network learns, since a Base_Link is frozen; use a link such as "
            "Rprop_Link or Adam_Link"
        )
    if len(rules) > 1:
        raise ValueError(
            "links that learn per pattern and per epoch cannot be mixed; use BP_Link for all links "
            "that learn, or for none"
        )
    if False in rules and network.candidates > 1:
        raise ValueError(
            "a pool of candidates cannot learn per pattern; use a link such as Rprop_Link in place "
            "of BP_Link"
        )
    if False in rules and by_epoch_only is not None:
        raise ValueError(
            f"{by_epoch_only!r} cannot learn per pattern; use a link such as Epoch_BP_Link"
        )
    return False in rules


cdef int check_start(Network network) except -1 with gil:
    """Hidden units that start from zero get the same gradient or none, and so never part."""
    cdef Base_Node node
    cdef Base_Link link
    for node, links in zip(network.nodes, network.incoming):
        if not isinstance(node, BP_Middle_Node):
            continue
        is_blank = True
        for link in links:
            link.is_blank = link.is_blank and not link.weights.any()
            is_blank &= link.is_blank
        if is_blank and not node.own_floats(False):
            raise ValueError(
                f"all weights into {node!r} are still 0, from which hidden units cannot learn; "
                "call the network's randomise() first, or give the links their weights"
            )
    return 0


cdef int check_targets(
    Workspace space, Table targets, Rows rows, const Py_ssize_t* positions,
) except -1 nogil:
    cdef Py_ssize_t i
    for i in range(space.n_nodes):
        if space.slots[i].output >= 0:
            check_output(<BP_Output_Node>space.node[i], &space.slots[i], targets, rows, positions)
    return 0


cdef int check_output(
    BP_Output_Node node, const Slot* slot, Table targets, Rows rows, const Py_ssize_t* positions,
) except -1 nogil:
    if node.loss_function.least == -INFINITY:
        return 0
    if node.kind == SOFTMAX and rows.step:
        raise ValueError("softmax outputs share one loss, so they take one weight for each row")
    cdef Py_ssize_t i, column
    for i in range(rows.n_tiles):
        for column in range(slot.output, slot.output + node.width):
            check_range(node.loss_function, targets, rows, &rows.parts[i], column, positions)
        if node.kind == SOFTMAX:
            check_sums(targets, rows, &rows.parts[i], slot.output, node.width, positions)
    return 0


cdef int check_range(
    Loss loss, Table targets, Rows rows, const Part* part, Py_ssize_t column,
    const Py_ssize_t* positions,
) except -1 nogil:
    cdef const float* wanted = targets.tile(part.tile) + column * TILE
    cdef const float* weights = rows.weights.tile(part.tile) + column * rows.step
    cdef float least = loss.least - ROUNDING, most = loss.most + ROUNDING
    cdef int row, outside = 0
    for row in range(part.rows):  # without a branch, so that the compiler makes vector code
        outside |= (wanted[row] < least) | (wanted[row] > most)
    for row in range(part.rows if outside else 0):
        if weights[row] > 0 and not least <= wanted[row] <= most:
            with gil:
                raise ValueError(
                    f"the loss {loss.name} needs targets from {loss.least:g} to {loss.most:g}, but "
                    f"row {number_of(part, row, positions)}, column {column} holds "
                    f"{wanted[row]:g}"
                )
    return 0


cdef int check_sums(
    Table targets, Rows rows, const Part* part, Py_ssize_t first, int width,
    const Py_ssize_t* positions,
) except -1 nogil:
    cdef const float* wanted = targets.tile(part.tile) + first * TILE
    cdef const float* weights = rows.weights.tile(part.tile)
    cdef float[TILE] sums
    cdef Py_ssize_t u, row
    for row in range(part.rows):
        sums[row] = 0
    for u in range(width):
        for row in range(part.rows):
            sums[row] += wanted[u * TILE + row]
    for row in range(part.rows):
        if fabs(sums[row] - 1) > SUM_ROUNDING and weights[row] > 0:
            with gil:
                raise ValueError(
                    "softmax outputs need targets that sum to 1, but those of row "
                    f"{number_of(part, row, positions)} sum to {sums[row]:g}"
                )
    return 0


cdef Py_ssize_t number_of(const Part* part, Py_ssize_t row, const Py_ssize_t* positions) noexcept:
    row += part.tile * TILE
    return row if positions == NULL else positions[row]
