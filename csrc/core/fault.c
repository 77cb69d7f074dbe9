#include "core/fault.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *const fault_codes[] = {
    "operator",
    "opset",
    "attribute",
    "inputs",
    "outputs",
    "sizes-attribute",
    "sizes-input",
    "num-outputs-attribute",
    "sizes-and-num-outputs",
    "no-sizes",
    "sizes-conflict",
    "bounds-attribute",
    "bounds-input",
    "no-bounds",
    "rank-zero",
    "axis-range",
    "not-1d",
    "index-type",
    "overflow",
    "negative-size",
    "sizes-sum",
    "sizes-count",
    "uneven-split",
    "num-outputs-range",
    "negative-last-part",
    "too-many-outputs",
    "too-many-parts",
    "chunk-length",
    "zero-step",
    "repeated-axis",
    "bounds-length",
    "out",
    NULL,
};

enum { MOST_ITEMS_SHOWN = 12, MOST_CHARACTERS_SHOWN = 48 };

static void append(Fault *fault, const char *text) {
    size_t used = strlen(fault->message);
    (void)snprintf(fault->message + used, sizeof fault->message - used, "%s", text);
}

static void append_integer(Fault *fault, int64_t value) {
    char digits[24];
    (void)snprintf(digits, sizeof digits, "%" PRId64, value);
    append(fault, digits);
}

static void append_items(Fault *fault, const int64_t *values, int64_t count, bool are_dims) {
    for (int64_t i = 0; i < count && i < MOST_ITEMS_SHOWN; i++) {
        append(fault, i ? ", " : "");
        if (are_dims && values[i] < 0)
            append(fault, "?");
        else
            append_integer(fault, values[i]);
    }
    if (count > MOST_ITEMS_SHOWN) {
        append(fault, ", and ");
        append_integer(fault, count - MOST_ITEMS_SHOWN);
        append(fault, " more");
    }
}

static void append_shape(Fault *fault, const Shape *shape) {
    append(fault, "(");
    append_items(fault, shape->dims, shape->rank, true);
    append(fault, shape->rank == 1 ? ",)" : ")");
}

static void append_text(Fault *fault, const Text *text) {
    append(fault, "'");
    for (size_t i = 0; i < text->size && i < MOST_CHARACTERS_SHOWN; i++) {
        int byte = text->data[i];
        char shown[8];
        (void)snprintf(shown, sizeof shown, byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
        append(fault, shown);
    }
    append(fault, text->size > MOST_CHARACTERS_SHOWN ? "...'" : "'");
}

bool fail(Fault *fault, const char *code, const char *format, ...) {
    fault->code = code;
    fault->message[0] = '\0';
    va_list arguments;
    va_start(arguments, format);
    for (; *format; format++) {
        if (*format != '%') {
            append(fault, (char[]){*format, '\0'});
            continue;
        }
        char kind = *++format;
        if (kind == 's') {
            append(fault, va_arg(arguments, const char *));
        } else if (kind == 'd' || kind == 'i') {
            append_integer(fault,
                           kind == 'd' ? va_arg(arguments, int) : va_arg(arguments, int64_t));
        } else if (kind == 'L') {
            const int64_t *values = va_arg(arguments, const int64_t *);
            append(fault, "[");
            append_items(fault, values, va_arg(arguments, int64_t), false);
            append(fault, "]");
        } else if (kind == 'S') {
            append_shape(fault, va_arg(arguments, const Shape *));
        } else {
            append_text(fault, va_arg(arguments, const Text *));
        }
    }
    va_end(arguments);
    return false;
}
