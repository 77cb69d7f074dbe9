/* Asks an object for its DLPack export. */
#include "python/dlpack.h"

#include "python/dlpack_view.h"
#include "python/errors.h"

enum { EXPORT, DEVICE, EXCHANGE, REQUIRES_GRAD, IS_NEG, IS_CONJ, NAME_COUNT };

/* Never freed, like the module's other state. */
static PyObject *names[NAME_COUNT], *version_keyword, *version;

bool dlpack_init(void) {
    static const char *const texts[NAME_COUNT] = {
        "__dlpack__", "__dlpack_device__", "__dlpack_c_exchange_api__", "requires_grad", "is_neg",
        "is_conj"};
    for (int i = 0; i < NAME_COUNT; i++) {
        names[i] = PyUnicode_InternFromString(texts[i]);
        if (!names[i])
            return false;
    }
    version_keyword = Py_BuildValue("(N)", PyUnicode_InternFromString("max_version"));
    version = version_keyword ? Py_BuildValue("(ii)", DL_MAJOR_VERSION, DL_MINOR_VERSION) : NULL;
    return version != NULL;
}

/* Returns NULL both for an error and, with none raised, for a missing attribute. */
static PyObject *find_attribute(PyObject *object, int name) {
    PyObject *value;
    PyObject_GetOptionalAttr(object, names[name], &value);
    return value;
}

static TensorStatus check_device(long type, long index) {
    static const char *const devices[] = {
        [2] = "CUDA",     [4] = "OpenCL",  [7] = "Vulkan",     [8] = "Metal",
        [9] = "VPI",      [10] = "ROCm",   [12] = "extension", [13] = "CUDA managed",
        [14] = "oneAPI",  [15] = "WebGPU", [16] = "Hexagon",   [17] = "MAIA",
        [18] = "Trainium"};
    if (type == DL_CPU || type == DL_CUDA_HOST || type == DL_ROCM_HOST)
        return TENSOR_IMPORTED;
    bool is_known = type >= 0 && type < (long)Py_ARRAY_LENGTH(devices) && devices[type];
    RAISE_TYPE_ERROR(NULL,
                     "the tensor is on %s device %ld (DLPack device type %ld); move it to the CPU",
                     is_known ? devices[type] : "unknown", index, type);
    return TENSOR_REFUSED;
}

/* Exporting from another device may already wait for it, so the device is asked for first. */
static TensorStatus ask_for_device(PyObject *object) {
    PyObject *method = find_attribute(object, DEVICE);
    if (!method)
        return PyErr_Occurred() ? TENSOR_DECLINED : TENSOR_IMPORTED;
    PyObject *device = PyObject_CallNoArgs(method);
    Py_DECREF(method);
    long type = 0, index = 0;
    bool parsed = device && PyArg_Parse(device, "(ll);__dlpack_device__ must return two integers",
                                        &type, &index);
    Py_XDECREF(device);
    return parsed ? check_device(type, index) : TENSOR_DECLINED;
}

/* torch exports the memory of a tensor whose negation or conjugation is still pending, and its C
 * interface that of a tensor with a gradient. Nothing in the export shows it. */
static bool refuse_flag(PyObject *object, int name, const char *remedy) {
    PyObject *value = name == REQUIRES_GRAD ? find_attribute(object, name)
                                            : PyObject_CallMethodNoArgs(object, names[name]);
    if (!value && PyErr_ExceptionMatches(PyExc_AttributeError))
        PyErr_Clear();
    if (value == Py_True)
        RAISE_TYPE_ERROR(NULL, "the tensor has %U set; use tensor.%s()", names[name], remedy);
    Py_XDECREF(value);
    return !PyErr_Occurred();
}

/* The C interface takes a tenth of the time of __dlpack__. A subclass may export otherwise than
 * its base does, so only the type's own counts. */
static const DlExchange *find_exchange(PyTypeObject *type) {
    PyObject *capsule = type->tp_dict ? PyDict_GetItem(type->tp_dict, names[EXCHANGE]) : NULL;
    /* export_any clears the error of a capsule with another name. */
    const DlExchange *exchange =
        capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    return exchange && exchange->major == DL_MAJOR_VERSION ? exchange : NULL;
}

static PyObject *export_in_python(PyObject *method) {
    PyObject *capsule = PyObject_Vectorcall(method, &version, 0, version_keyword);
    if (!capsule && PyErr_ExceptionMatches(PyExc_TypeError)) { /* from before DLPack 1.0 */
        PyErr_Clear();
        capsule = PyObject_CallNoArgs(method);
    }
    PyObject *owner = capsule ? take_capsule(capsule) : NULL;
    Py_XDECREF(capsule);
    return owner;
}

/* Sets `owner` to the export, as dlpack_view.h has it. */
static TensorStatus export_any(PyObject *object, PyObject **owner) {
    const DlExchange *exchange = find_exchange(Py_TYPE(object));
    DlVersioned *exported = NULL;
    if (exchange && exchange->export_tensor(object, &exported) == 0) {
        *owner = own_versioned(exported);
        return *owner ? TENSOR_IMPORTED : TENSOR_DECLINED;
    }
    PyErr_Clear(); /* __dlpack__ words the cause better */
    PyObject *method = find_attribute(object, EXPORT);
    if (!method)
        return PyErr_Occurred() ? TENSOR_DECLINED : TENSOR_ABSENT;
    TensorStatus status = ask_for_device(object);
    *owner = status == TENSOR_IMPORTED ? export_in_python(method) : NULL;
    Py_DECREF(method);
    return status == TENSOR_IMPORTED && !*owner ? TENSOR_DECLINED : status;
}

TensorStatus import_tensor(PyObject *object, bool to_write, PyArrayObject **array) {
    *array = NULL;
    if (PyArray_Check(object) || PyList_CheckExact(object) || PyTuple_CheckExact(object))
        return TENSOR_ABSENT;
    PyObject *owner = NULL;
    TensorStatus status = export_any(object, &owner);
    if (status == TENSOR_IMPORTED) {
        const DlTensor *tensor = tensor_of(owner);
        status = check_device(tensor->device_type, tensor->device_id);
        if (status == TENSOR_IMPORTED && refuse_flag(object, REQUIRES_GRAD, "detach") &&
            refuse_flag(object, IS_NEG, "resolve_neg") &&
            (tensor->type_code != DL_COMPLEX || refuse_flag(object, IS_CONJ, "resolve_conj")))
            *array = view_export(owner, to_write);
    }
    Py_XDECREF(owner);
    status = status == TENSOR_IMPORTED && !*array ? TENSOR_DECLINED : status;
    return status == TENSOR_DECLINED && !PyErr_ExceptionMatches(PyExc_Exception) ? TENSOR_REFUSED
                                                                                 : status;
}
