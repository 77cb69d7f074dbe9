#include "python/allocator.h"

#include "core/cache.h"
#include "core/tuning.h"
#include "system/system.h"

/* NumPy asks for zeroed memory for some types, such as `U`, although we overwrite it all. */
static _Thread_local bool will_overwrite;

static void *allocate(void *Py_UNUSED(context), size_t size) {
    return cache_allocate(size);
}

static void *allocate_zeroed(void *Py_UNUSED(context), size_t count, size_t size) {
    void *data = size && count > SIZE_MAX / size ? NULL : cache_allocate(count * size);
    return data && !will_overwrite ? memset(data, 0, count * size) : data;
}

static void *reallocate(void *Py_UNUSED(context), void *data, size_t size) {
    return cache_reallocate(data, size);
}

static void release(void *Py_UNUSED(context), void *data, size_t Py_UNUSED(size)) {
    cache_free(data);
}

static PyDataMem_Handler handler = {
    "onnxsplit", 1, {NULL, allocate, allocate_zeroed, reallocate, release}};
static PyObject *handler_capsule; /* never freed: outputs may outlive the module */

bool allocator_init(void) {
    handler_capsule = PyCapsule_New(&handler, "mem_handler", NULL);
    return handler_capsule != NULL;
}

static bool install(PyObject *capsule) {
    PyObject *previous = PyDataMem_SetHandler(capsule);
    Py_XDECREF(previous);
    return previous != NULL;
}

/* Linux would grant each part of such a result, and kill the process as they were filled. */
static bool check_room(size_t bytes) {
    uint64_t limit = bytes < UNCHECKED_BYTES ? UINT64_MAX : system_memory_limit().with_swap;
    if (bytes > limit)
        PyErr_Format(PyExc_MemoryError, "the result needs %zu MiB, but the process may use %zu MiB",
                     bytes >> 20, (size_t)(limit >> 20));
    return bytes <= limit;
}

bool begin_recycling(size_t bytes, bool *began) {
    PyObject *current = PyDataMem_GetHandler();
    if (!current)
        return false;
    bool is_default = current == PyDataMem_DefaultHandler;
    Py_DECREF(current);
    if (!is_default)
        return true;
    if (!check_room(bytes) || !install(handler_capsule))
        return false;
    will_overwrite = *began = true;
    return true;
}

bool end_recycling(void) {
    will_overwrite = false;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    bool restored = install(PyDataMem_DefaultHandler);
    if (type)
        PyErr_Restore(type, value, traceback);
    return restored;
}
