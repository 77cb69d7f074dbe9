#include "python/overlap.h"

#include "core/arithmetic.h"
#include "python/errors.h"

typedef struct {
    uintptr_t low, high;
    Py_ssize_t index;
} Span;

/* How an array lies in memory: within runs of `run` bytes, a multiple of `period` apart. */
typedef struct {
    uintptr_t low, extent, run, period;
    bool overlaps_itself;
} Footprint;

static uintptr_t common_divisor(uintptr_t a, uintptr_t b) {
    while (b) {
        uintptr_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Takes the dimensions by rising stride: each must step over all that the earlier ones reach.
 * Those with a stride below `outer_stride` make up a run. */
static Footprint measure(PyArrayObject *array, uintptr_t outer_stride) {
    uintptr_t item = (uintptr_t)PyArray_ITEMSIZE(array);
    Footprint print = {(uintptr_t)PyArray_BYTES(array), item, item, 0, false};
    int rank = PyArray_NDIM(array);
    const npy_intp *dims = PyArray_DIMS(array), *strides = PyArray_STRIDES(array);
    if (PyArray_IS_C_CONTIGUOUS(array)) { /* as every empty array is */
        for (int i = 0; i < rank; i++)
            print.run = print.extent *= (uintptr_t)dims[i];
        return print;
    }
    for (uint64_t taken = 0;;) {
        int next = -1;
        for (int i = 0; i < rank; i++)
            if (dims[i] > 1 && !(taken >> i & 1) &&
                (next < 0 || magnitude(strides[i]) < magnitude(strides[next])))
                next = i;
        if (next < 0)
            return print;
        taken |= UINT64_C(1) << next;
        uintptr_t stride = (uintptr_t)magnitude(strides[next]);
        uintptr_t reach = stride * (uintptr_t)(dims[next] - 1);
        print.overlaps_itself |= stride < print.extent;
        print.low -= strides[next] < 0 ? reach : 0;
        print.extent += reach;
        if (stride < outer_stride)
            print.run += reach;
        else
            print.period = common_divisor(print.period, stride);
    }
}

static int by_address(const void *a, const void *b) {
    uintptr_t first = ((const Span *)a)->low, second = ((const Span *)b)->low;
    return (first > second) - (first < second);
}

static void sort_spans(Span *spans, Py_ssize_t count) {
    enum { MOST_INSERTED = 16 }; /* qsort's set-up would be much of a small call */
    if (count > MOST_INSERTED) {
        qsort(spans, (size_t)count, sizeof *spans, by_address);
        return;
    }
    for (Py_ssize_t i = 1; i < count; i++) {
        Span span = spans[i];
        Py_ssize_t at = i;
        for (; at && spans[at - 1].low > span.low; at--)
            spans[at] = spans[at - 1];
        spans[at] = span;
    }
}

/* Columns of one buffer have spans that overlap, yet keep apart within each period. Showing that
 * spares asking about every pair. `folded` is scratch for `count` spans. */
static bool interleave(PyArrayObject *const *arrays, const Span *spans, Py_ssize_t count,
                       uintptr_t outer_stride, Span *folded) {
    uintptr_t period = 0;
    for (Py_ssize_t i = 0; i < count; i++)
        period = common_divisor(period, measure(arrays[spans[i].index], outer_stride).period);
    if (!period)
        return false;
    for (Py_ssize_t i = 0; i < count; i++) {
        uintptr_t low = spans[i].low % period;
        folded[i] =
            (Span){low, low + measure(arrays[spans[i].index], outer_stride).run, spans[i].index};
    }
    sort_spans(folded, count);
    for (Py_ssize_t i = 0; i < count; i++)
        if (folded[i].high > (i + 1 < count ? folded[i + 1].low : folded[0].low + period))
            return false;
    return true;
}

static bool check_pair(PyArrayObject *const *arrays, Py_ssize_t input, Py_ssize_t a, Py_ssize_t b) {
    /* The exact answer can take exponential time; past this much work NumPy raises instead. */
    enum { MOST_WORK = 1000000 };
    PyObject *ask = import_name("numpy", "shares_memory");
    PyObject *answer =
        ask ? PyObject_CallFunction(ask, "OOi", arrays[a], arrays[b], MOST_WORK) : NULL;
    int shared = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    Py_XDECREF(ask);
    if (shared == 0 || (shared < 0 && !PyErr_ExceptionMatches(PyExc_RuntimeError)))
        return shared == 0;
    PyErr_Clear(); /* TooHardError, if any */
    const char *verb = shared > 0 ? "overlaps" : "has strides by which it may overlap";
    if (larger(a, b) == input)
        return raise_error(NULL, SplitError, "out", "out[%zd] %s the input", smaller(a, b), verb);
    return raise_error(NULL, SplitError, "out", "out[%zd] %s out[%zd]", smaller(a, b), verb,
                       larger(a, b));
}

static bool check_spans(PyArrayObject *const *arrays, Py_ssize_t input, Span *spans,
                        Py_ssize_t count) {
    sort_spans(spans, count);
    for (Py_ssize_t first = 0, end = 0; first < count; first = end) {
        uintptr_t reach = spans[first].high;
        for (end = first + 1; end < count && spans[end].low < reach; end++)
            reach = spans[end].high > reach ? spans[end].high : reach;
        bool apart = end - first == 1;
        PyArrayObject *sample = arrays[spans[first].index];
        for (int i = 0; !apart && i < PyArray_NDIM(sample); i++)
            apart = interleave(arrays, spans + first, end - first,
                               (uintptr_t)magnitude(PyArray_STRIDE(sample, i)), spans + count);
        for (Py_ssize_t a = first; !apart && a < end; a++)
            for (Py_ssize_t b = a + 1; b < end && spans[b].low < spans[a].high; b++)
                if (!check_pair(arrays, input, spans[a].index, spans[b].index))
                    return false;
    }
    return true;
}

bool check_no_overlap(PyArrayObject *const *arrays, Py_ssize_t count) {
    Span inline_spans[64];
    Span *spans = RESERVE(inline_spans, 2 * (count + 1));
    bool apart = spans != NULL;
    Py_ssize_t used = 0;
    for (Py_ssize_t i = 0; apart && i <= count; i++) {
        Footprint print = measure(arrays[i], 0);
        if (print.overlaps_itself && i < count)
            apart = raise_error(NULL, SplitError, "out",
                                "out[%zd] has strides by which its items may overlap", i);
        if (print.extent)
            spans[used++] = (Span){print.low, print.low + print.extent, i};
    }
    apart = apart && check_spans(arrays, count, spans, used);
    release_items(spans, inline_spans);
    return apart;
}
