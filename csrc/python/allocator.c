#include "python/allocator.h"

#include "core/cache.h"
#include "core/tuning.h"
#include "system/system.h"

enum { NUMPY_TRACEMALLOC_DOMAIN = 389047 }; /* numpy.lib.tracemalloc_domain */

static void *allocate(void *Py_UNUSED(context), size_t size) {
    return cache_allocate(size);
}

static void *allocate_zeroed(void *Py_UNUSED(context), size_t count, size_t size) {
    void *data = size && count > SIZE_MAX / size ? NULL : cache_allocate(count * size);
    return data ? memset(data, 0, count * size) : NULL;
}

static void *reallocate(void *Py_UNUSED(context), void *data, size_t size) {
    return cache_reallocate(data, size);
}

static void release(void *Py_UNUSED(context), void *data, size_t Py_UNUSED(size)) {
    cache_free(data);
}

static PyDataMem_Handler recycling_handler = {
    "onnxsplit", 1, {NULL, allocate, allocate_zeroed, reallocate, release}};

/* Never freed: outputs may outlive the module. */
static Allocator recycling, numpy_default;

static bool adopt(Allocator *allocator, PyObject *capsule) {
    allocator->capsule = capsule;
    allocator->recycles_from = SIZE_MAX;
    allocator->handler = capsule ? PyCapsule_GetPointer(capsule, "mem_handler") : NULL;
    return allocator->handler != NULL;
}

bool allocator_init(void) {
    return adopt(&recycling, PyCapsule_New(&recycling_handler, "mem_handler", NULL)) &&
           adopt(&numpy_default, Py_NewRef(PyDataMem_DefaultHandler));
}

bool open_allocator(Allocator *allocator, int64_t output_count) {
    PyObject *current = PyDataMem_GetHandler();
    *allocator = numpy_default;
    bool recycles_all = output_count >= RECYCLE_COUNT && output_count <= MOST_RECYCLED_COUNT;
    allocator->recycles_from = recycles_all ? 0 : RECYCLE_BYTES;
    return current == numpy_default.capsule || adopt(allocator, current);
}

/* Linux would grant each part of such a result, and kill the process as they were filled. */
bool check_room(const Allocator *allocator, size_t bytes) {
    if (bytes < UNCHECKED_BYTES || allocator->capsule != numpy_default.capsule)
        return true;
    uint64_t limit = system_memory_limit().with_swap;
    if (bytes > limit)
        PyErr_Format(PyExc_MemoryError, "the result needs %zu MiB, but the process may use %zu MiB",
                     bytes >> 20, (size_t)(limit >> 20));
    return bytes <= limit;
}

/* Does for each array what NumPy would do with the handler installed. Installing it would change
 * a context variable twice, which costs as much as creating three arrays. */
PyObject *new_output(const Allocator *allocator, PyArray_Descr *type, int rank,
                     const npy_intp *dims, size_t bytes) {
    Py_INCREF(type);
    bytes = bytes ? bytes : 1; /* as NumPy assumes when it frees an empty array */
    if (bytes >= allocator->recycles_from)
        allocator = &recycling;
    const PyDataMemAllocator *functions = &allocator->handler->allocator;
    void *data = functions->malloc(functions->ctx, bytes);
    if (!data) {
        Py_DECREF(type);
        return PyErr_Format(PyExc_MemoryError, "cannot allocate %zu bytes for an output", bytes);
    }
    if (type->type_num == NPY_OBJECT)
        memset(data, 0, bytes); /* it may be freed before it is filled */
    PyObject *array =
        PyArray_NewFromDescr(&PyArray_Type, type, rank, dims, NULL, data, NPY_ARRAY_CARRAY, NULL);
    if (!array) {
        functions->free(functions->ctx, data, bytes);
        return NULL;
    }
    ((PyArrayObject_fields *)array)->mem_handler = Py_NewRef(allocator->capsule);
    PyArray_ENABLEFLAGS((PyArrayObject *)array, NPY_ARRAY_OWNDATA);
    PyTraceMalloc_Track(NUMPY_TRACEMALLOC_DOMAIN, (uintptr_t)data, bytes);
    return array;
}
