# Sizes as types, for the blocks of gradient_by_units. Part of kernels.pyx.
# A function that takes a Size is compiled apart for each, with sizeof(size[0]) as a constant. Were
# they all inlined into one caller, GCC would keep some of each block's sums on the stack.

cdef struct Of1:
    char[1] items

cdef struct Of2:
    char[2] items

cdef struct Of3:
    char[3] items

cdef struct Of4:
    char[4] items

cdef struct Of5:
    char[5] items

cdef struct Of6:
    char[6] items

cdef struct Of7:
    char[7] items

cdef struct Of8:
    char[8] items

cdef struct Of9:
    char[9] items

cdef struct Of10:
    char[10] items

cdef struct Of11:
    char[11] items

ctypedef fused Size:
    Of1
    Of2
    Of3
    Of4
    Of5
    Of6
    Of7
    Of8
    Of9
    Of10
    Of11

ctypedef fused Few:
    Of1
    Of2
    Of3
    Of4
