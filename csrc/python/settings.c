/* Threads, the instruction set and the cache: the functions and the environment variables. */
#include "python/module.h"

#include "core/cache.h"
#include "core/copy.h"
#include "core/pool.h"
#include "kernels/kernels.h"
#include "python/errors.h"
#include "python/integers.h"

static PyObject *available_names(void) {
    PyObject *names = PyList_New(0);
    for (const KernelSet *const *set = available_kernels(); names && *set; set++) {
        PyObject *name = PyUnicode_FromString((*set)->name);
        if (!name || PyList_Append(names, name) < 0)
            Py_CLEAR(names);
        Py_XDECREF(name);
    }
    return names;
}

/* A bad value is warned about and passed over, since results never depend on these settings. */
static bool choose_kernels(void) {
    const char *wanted = getenv("ONNXSPLIT_ISA");
    for (const KernelSet *const *set = available_kernels(); *set; set++) {
        active_kernels = *set;
        if (wanted && PyOS_stricmp(wanted, (*set)->name) == 0)
            return true;
    }
    if (!wanted || !*wanted)
        return true;
    PyObject *names = available_names();
    bool warned = names && PyErr_WarnFormat(PyExc_RuntimeWarning, 1,
                                            "ONNXSPLIT_ISA=%s is not one of %S; using %s", wanted,
                                            names, active_kernels->name) == 0;
    Py_XDECREF(names);
    return warned;
}

/* OMP_NUM_THREADS may be a list, of which the first entry counts. */
static int parse_thread_count(const char *text) {
    char *end = NULL;
    long count = text ? strtol(text, &end, 10) : 0;
    if (count < 1 || (*end && *end != ',' && *end != ' '))
        return THREADS_FROM_CPUS;
    return count < MAX_THREADS ? (int)count : MAX_THREADS;
}

static bool choose_threads(void) {
    const char *own = getenv("ONNXSPLIT_NUM_THREADS");
    int count = parse_thread_count(own);
    pool_set_thread_count(count ? count : parse_thread_count(getenv("OMP_NUM_THREADS")));
    return count || !own || !*own ||
           PyErr_WarnFormat(PyExc_RuntimeWarning, 1,
                            "ONNXSPLIT_NUM_THREADS=%s is not a positive integer; using %d", own,
                            pool_thread_count()) == 0;
}

bool settings_init(void) {
    return choose_kernels() && choose_threads();
}

static PyObject *set_num_threads(PyObject *Py_UNUSED(module), PyObject *value) {
    static const IntegerSpec spec = {.name = "the thread count", .saturates = true};
    int64_t count = 0;
    if (!read_integer(value, &spec, &count))
        return NULL;
    if (count < 1)
        return PyErr_Format(PyExc_ValueError, "the thread count must be at least 1, not %S", value);
    pool_set_thread_count(count < MAX_THREADS ? (int)count : MAX_THREADS);
    Py_RETURN_NONE;
}

static PyObject *get_num_threads(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    return PyLong_FromLong(pool_thread_count());
}

static PyObject *release_memory(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    PyThreadState *state = PyEval_SaveThread();
    cache_release();
    PyEval_RestoreThread(state);
    Py_RETURN_NONE;
}

static PyObject *get_config(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    return Py_BuildValue("{ss sN si sn sn sn}", "isa", active_kernels->name, "available_isas",
                         available_names(), "threads", pool_thread_count(), "cache_bytes",
                         (Py_ssize_t)cache_held_bytes(), "cache_limit", (Py_ssize_t)cache_limit(),
                         "streaming_threshold", (Py_ssize_t)streaming_threshold());
}

PyMethodDef settings_functions[] = {
    {"set_num_threads", set_num_threads, METH_O,
     "set_num_threads($module, n, /)\n--\n\n"
     "Let a copy use up to `n` threads, the caller included. More than 256 counts as 256."},
    {"get_num_threads", get_num_threads, METH_NOARGS,
     "get_num_threads($module, /)\n--\n\nReturn the most threads that a copy may use."},
    {"release_memory", release_memory, METH_NOARGS,
     "release_memory($module, /)\n--\n\nGive the cache of freed output buffers back to the "
     "system."},
    {"get_config", get_config, METH_NOARGS,
     "get_config($module, /)\n--\n\nReturn what show_config prints, as a dict. Sizes are in "
     "bytes."},
    {NULL, NULL, 0, NULL},
};
