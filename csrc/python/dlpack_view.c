#include "python/dlpack_view.h"

#include <stdatomic.h>

#include "core/shape.h"
#include "python/errors.h"

static void release(DlVersioned *versioned, DlLegacy *legacy) {
    /* The exporter may run Python code, which must not meet an error that is being raised. */
    PyObject *error = PyErr_GetRaisedException();
    if (versioned && versioned->release)
        versioned->release(versioned);
    if (legacy && legacy->release)
        legacy->release(legacy);
    PyErr_SetRaisedException(error);
}

/* Owners are told apart by these destructors, since a name costs a strcmp at each use. */
static void destroy_versioned(PyObject *owner) {
    release(PyCapsule_GetPointer(owner, NULL), NULL);
}

static void destroy_legacy(PyObject *owner) {
    release(NULL, PyCapsule_GetPointer(owner, NULL));
}

static DlVersioned *as_versioned(PyObject *owner) {
    bool is_versioned = PyCapsule_GetDestructor(owner) == destroy_versioned;
    return is_versioned ? PyCapsule_GetPointer(owner, NULL) : NULL;
}

PyObject *own_versioned(DlVersioned *exported) {
    PyObject *owner = NULL;
    if (exported->major == DL_MAJOR_VERSION)
        owner = PyCapsule_New(exported, NULL, destroy_versioned);
    else
        RAISE_TYPE_ERROR(NULL, "the tensor has DLPack version %u, but only version %d is supported",
                         exported->major, DL_MAJOR_VERSION);
    if (!owner)
        release(exported, NULL);
    return owner;
}

/* Renaming the capsule tells its exporter that we release the tensor. */
static void *consume(PyObject *capsule, const char *name, const char *used_name) {
    void *exported = PyCapsule_IsValid(capsule, name) ? PyCapsule_GetPointer(capsule, name) : NULL;
    if (exported)
        PyCapsule_SetName(capsule, used_name);
    return exported;
}

PyObject *take_capsule(PyObject *capsule) {
    DlVersioned *versioned = consume(capsule, "dltensor_versioned", "used_dltensor_versioned");
    if (versioned)
        return own_versioned(versioned);
    DlLegacy *legacy = consume(capsule, "dltensor", "used_dltensor");
    if (!legacy) {
        RAISE_TYPE_ERROR(NULL, "__dlpack__ must return an unused DLPack capsule, not %R", capsule);
        return NULL;
    }
    PyObject *owner = PyCapsule_New(legacy, NULL, destroy_legacy);
    if (!owner)
        release(NULL, legacy);
    return owner;
}

const DlTensor *tensor_of(PyObject *owner) {
    const DlVersioned *versioned = as_versioned(owner);
    return versioned ? &versioned->tensor
                     : &((DlLegacy *)PyCapsule_GetPointer(owner, NULL))->tensor;
}

typedef struct {
    int code, bits, numpy_type;
    const char *ml_dtypes_name; /* if NumPy has no such type */
} ElementType;

static const ElementType element_types[] = {
    {DL_FLOAT, 32, NPY_FLOAT32, NULL},
    {DL_FLOAT, 16, NPY_FLOAT16, NULL},
    {DL_FLOAT, 64, NPY_FLOAT64, NULL},
    {DL_INT, 8, NPY_INT8, NULL},
    {DL_INT, 16, NPY_INT16, NULL},
    {DL_INT, 32, NPY_INT32, NULL},
    {DL_INT, 64, NPY_INT64, NULL},
    {DL_UINT, 8, NPY_UINT8, NULL},
    {DL_UINT, 16, NPY_UINT16, NULL},
    {DL_UINT, 32, NPY_UINT32, NULL},
    {DL_UINT, 64, NPY_UINT64, NULL},
    {DL_BOOL, 8, NPY_BOOL, NULL},
    {DL_COMPLEX, 64, NPY_COMPLEX64, NULL},
    {DL_COMPLEX, 128, NPY_COMPLEX128, NULL},
    {DL_BFLOAT, 16, 0, "bfloat16"},
    {DL_FIRST_FLOAT8, 8, 0, "float8_e3m4"},
    {DL_FIRST_FLOAT8 + 1, 8, 0, "float8_e4m3"},
    {DL_FIRST_FLOAT8 + 2, 8, 0, "float8_e4m3b11fnuz"},
    {DL_FIRST_FLOAT8 + 3, 8, 0, "float8_e4m3fn"},
    {DL_FIRST_FLOAT8 + 4, 8, 0, "float8_e4m3fnuz"},
    {DL_FIRST_FLOAT8 + 5, 8, 0, "float8_e5m2"},
    {DL_FIRST_FLOAT8 + 6, 8, 0, "float8_e5m2fnuz"},
    {DL_FIRST_FLOAT8 + 7, 8, 0, "float8_e8m0fnu"},
};
enum { TYPE_COUNT = sizeof element_types / sizeof *element_types };

/* Looked up once, since an import costs more than a small call. */
static PyArray_Descr *ml_dtype(int index) {
    static _Atomic(PyArray_Descr *) found[TYPE_COUNT];
    PyArray_Descr *type = atomic_load(&found[index]);
    if (!type) {
        PyObject *scalar = import_name("ml_dtypes", element_types[index].ml_dtypes_name);
        if (scalar && PyArray_DescrConverter(scalar, &type))
            atomic_store(&found[index], type);
        Py_XDECREF(scalar);
    }
    Py_XINCREF((PyObject *)type);
    return type;
}

static PyArray_Descr *find_dtype(const DlTensor *tensor) {
    for (int i = 0; i < TYPE_COUNT && tensor->type_lanes == 1; i++) {
        const ElementType *type = &element_types[i];
        if (type->code == tensor->type_code && type->bits == tensor->type_bits)
            return type->ml_dtypes_name ? ml_dtype(i) : PyArray_DescrFromType(type->numpy_type);
    }
    RAISE_TYPE_ERROR(
        NULL, "NumPy has no dtype for the tensor's items (DLPack type code %d, %d bits, %d lanes)",
        tensor->type_code, tensor->type_bits, tensor->type_lanes);
    return NULL;
}

static bool read_layout(const DlTensor *tensor, npy_intp *dims, npy_intp *strides) {
    if (tensor->rank < 0 || tensor->rank > MAX_RANK)
        return raise_error(NULL, PyExc_ValueError, NULL,
                           "the tensor has rank %d, but the limit is %d", tensor->rank, MAX_RANK);
    bool is_empty = false;
    npy_intp item = tensor->type_bits / 8;
    for (int i = 0; i < tensor->rank; i++) {
        int64_t stride = tensor->strides && tensor->shape[i] > 1 ? tensor->strides[i] : 1;
        if (tensor->shape[i] < 0 || stride > NPY_MAX_INTP / item || stride < -NPY_MAX_INTP / item)
            return raise_error(
                NULL, PyExc_ValueError, NULL,
                "axis %d of the tensor has length %lld and stride %lld, which no array can have", i,
                (long long)tensor->shape[i], (long long)stride);
        dims[i] = (npy_intp)tensor->shape[i];
        strides[i] = (npy_intp)stride * item;
        is_empty |= dims[i] == 0;
    }
    return tensor->data || is_empty || RAISE_TYPE_ERROR(NULL, "the tensor has no memory behind it");
}

PyArrayObject *view_export(PyObject *owner, bool to_write) {
    const DlTensor *tensor = tensor_of(owner);
    const DlVersioned *versioned = as_versioned(owner);
    /* An export from before version 1 cannot say that it is read-only, so only `out=` writes to it.
     */
    uint64_t flags = versioned ? versioned->flags : to_write ? 0 : DL_READ_ONLY;
    if (to_write && (flags & DL_IS_COPIED)) {
        RAISE_TYPE_ERROR(NULL, "the tensor exports a copy of itself");
        return NULL;
    }
    npy_intp dims[MAX_RANK], strides[MAX_RANK];
    PyArray_Descr *type = find_dtype(tensor);
    if (!type || !read_layout(tensor, dims, strides)) {
        Py_XDECREF((PyObject *)type);
        return NULL;
    }
    static char nothing; /* NumPy would take NULL as a request to allocate */
    char *data = tensor->data ? (char *)tensor->data + tensor->byte_offset : &nothing;
    PyObject *array = PyArray_NewFromDescr(&PyArray_Type, type, tensor->rank, dims,
                                           tensor->strides ? strides : NULL, data,
                                           flags & DL_READ_ONLY ? 0 : NPY_ARRAY_WRITEABLE, NULL);
    if (array && PyArray_SetBaseObject((PyArrayObject *)array, Py_NewRef(owner)) < 0)
        Py_CLEAR(array);
    return (PyArrayObject *)array;
}
