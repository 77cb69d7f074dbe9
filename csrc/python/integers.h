/* Reads sizes, bounds and axes from Python objects. This can run user code (__index__, __array__),
 * so callers read all of them before they look at an array's shape. */
#ifndef ONNXSPLIT_INTEGERS_H
#define ONNXSPLIT_INTEGERS_H

#include "python/api.h"

#include "core/form.h"

typedef struct {
    const char *name;
    const Node *node; /* for messages; may be NULL */
    IndexTypes types;
    bool saturates; /* a value beyond int64 means the nearest int64, as a Slice bound does */
} IntegerSpec;

typedef struct {
    Integers integers;
    int64_t *items;
    int64_t inline_items[16];
} IntegerBuffer;

static inline void init_integers(IntegerBuffer *buffer) {
    buffer->integers = (Integers){INTEGERS_ABSENT, 0, NULL};
    buffer->items = buffer->inline_items;
}

static inline void release_integers(IntegerBuffer *buffer) {
    release_items(buffer->items, buffer->inline_items);
}

/* Makes a fresh buffer a list of `count` items, which the caller fills. */
bool reserve_integers(IntegerBuffer *buffer, const Node *node, int64_t count);

bool read_integer(PyObject *object, const IntegerSpec *spec, int64_t *value);

/* Reads a scalar or a list into a fresh buffer. NULL and None leave it absent. */
bool read_integers(PyObject *object, const IntegerSpec *spec, IntegerBuffer *buffer);

#endif
