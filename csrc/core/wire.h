/* Reads protobuf's wire format. Reading a NodeProto's fields through Python costs several times
 * as much as serializing it and reading it here. */
#ifndef ONNXSPLIT_WIRE_H
#define ONNXSPLIT_WIRE_H

#include "core/fault.h"

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

typedef struct {
    uint64_t tag; /* as made by WIRE_TAG */
    int64_t integer;
    Text bytes;
} Field;

#define WIRE_TAG(number, type) ((number) << 3 | (type))

static inline bool take_bytes(Text *rest, uint64_t size, Text *taken) {
    if (size > rest->size)
        return false;
    *taken = (Text){rest->data, (size_t)size};
    rest->data += size;
    rest->size -= (size_t)size;
    return true;
}

static inline bool take_varint(Text *rest, uint64_t *value) {
    *value = 0;
    for (size_t i = 0; i < rest->size && i < 10; i++) {
        *value |= (uint64_t)(rest->data[i] & 0x7f) << (7 * i);
        if (rest->data[i] < 0x80) {
            rest->data += i + 1;
            rest->size -= i + 1;
            return true;
        }
    }
    return false;
}

static inline bool take_value(Text *rest, Field *field) {
    uint64_t value = 0;
    switch (field->tag & 7) {
    case WIRE_VARINT:
        if (!take_varint(rest, &value))
            return false;
        field->integer = (int64_t)value;
        return true;
    case WIRE_BYTES:
        return take_varint(rest, &value) && take_bytes(rest, value, &field->bytes);
    case WIRE_FIXED64:
        return take_bytes(rest, 8, &field->bytes);
    case WIRE_FIXED32:
        return take_bytes(rest, 4, &field->bytes);
    default:
        return false;
    }
}

/* Returns false at the end. If `rest` is not empty then, the message is malformed. */
static inline bool take_field(Text *rest, Field *field) {
    Text after = *rest;
    *field = (Field){0};
    if (!take_varint(&after, &field->tag) || !take_value(&after, field))
        return false;
    *rest = after;
    return true;
}

#endif
