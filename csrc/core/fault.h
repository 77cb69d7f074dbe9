/* A broken rule: its stable code, listed in docs/errors.md, and a message with the numbers. */
#ifndef ONNXSPLIT_FAULT_H
#define ONNXSPLIT_FAULT_H

#include <stdbool.h>

#include "core/shape.h"

typedef struct {
    const char *code;
    char message[640];
} Fault;

/* Every code, and then NULL. */
extern const char *const fault_codes[];

/* Fills `fault` and returns false. Besides %s and %d, the format takes:
 *   %i  an int64_t
 *   %L  a `const int64_t *` and an int64_t count, as [1, 2]; a long list is cut short
 *   %S  a `const Shape *`, as (1, ?)
 *   %T  a `const Text *`, quoted, with bytes outside printable ASCII escaped */
bool fail(Fault *fault, const char *code, const char *format, ...);

typedef struct {
    const uint8_t *data;
    size_t size;
} Text;

#endif
