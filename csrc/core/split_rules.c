/* Sizes for Split and SplitToSequence. */
#include "core/rules.h"

static int64_t divide_up(int64_t length, int64_t divisor) {
    return length / divisor + (length % divisor != 0);
}

static bool set_regular(Partition *partition, int64_t count, int64_t chunk, int64_t last) {
    partition->count = count;
    partition->sizes = NULL;
    partition->chunk = chunk;
    partition->last = last;
    return true;
}

/* `count` parts of a length that is not known: a lone part is the whole axis. */
static bool set_unknown(Partition *partition, int64_t count, int64_t length) {
    return set_regular(partition, count, LENGTH_UNKNOWN, count == 1 ? length : LENGTH_UNKNOWN);
}

static bool check_part_count(int64_t count, Fault *fault) {
    return count <= MAX_PARTS ||
           fail(fault, "too-many-parts", "%i parts are more than the limit of 2**24 (%d)", count,
                MAX_PARTS);
}

static bool partition_by_sizes(const Shape *shape, const Integers *sizes, Partition *partition,
                               Fault *fault) {
    if (!check_part_count(sizes->count, fault))
        return false;
    int64_t length = shape->dims[partition->axis], sum = 0;
    bool wraps = false;
    for (int64_t i = 0; i < sizes->count; i++) {
        int64_t size = sizes->values[i];
        if (size < 0)
            return fail(fault, "negative-size", "sizes %L hold the negative size %i at index %i",
                        sizes->values, sizes->count, size, i);
        wraps |= size > INT64_MAX - sum;
        sum += wraps ? 0 : size;
    }
    if (wraps)
        return fail(fault, "sizes-sum",
                    "sizes %L add up to more than 2**63 - 1, which is not the length of axis %d of "
                    "shape %S",
                    sizes->values, sizes->count, partition->axis, shape);
    if (length >= 0 && sum != length)
        return fail(fault, "sizes-sum",
                    "sizes %L add up to %i, but axis %d of shape %S has length %i", sizes->values,
                    sizes->count, sum, partition->axis, shape, length);
    set_regular(partition, sizes->count, 0, 0);
    partition->sizes = sizes->values;
    return true;
}

static bool partition_by_chunk(const Shape *shape, int64_t chunk, Partition *partition,
                               Fault *fault) {
    if (chunk <= 0)
        return fail(fault, "chunk-length",
                    "a scalar split is the length of each part and must be positive, but it is %i",
                    chunk);
    int64_t length = shape->dims[partition->axis];
    if (length < 0)
        return set_regular(partition, LENGTH_UNKNOWN, chunk == 1 ? 1 : LENGTH_UNKNOWN, 0);
    int64_t count = divide_up(length, chunk);
    return check_part_count(count, fault) &&
           set_regular(partition, count, chunk, count ? length - chunk * (count - 1) : 0);
}

/* The Split-18 rule, of which a node may take only the leading `kept` parts. */
static bool partition_by_count(const Shape *shape, int64_t count, int64_t kept,
                               Partition *partition, Fault *fault) {
    int64_t length = shape->dims[partition->axis];
    if (length < 0)
        return set_unknown(partition, kept, count == 1 ? length : LENGTH_UNKNOWN);
    int64_t chunk = divide_up(length, count);
    /* chunk * (count - 1) can pass INT64_MAX, so count from the end, where the numbers are small.
     */
    int64_t last = chunk - (length % count ? count - length % count : 0);
    if (last < 0)
        return fail(fault, "negative-last-part",
                    "axis %d of shape %S has length %i, which num_outputs=%i cannot split: %i "
                    "parts of ceil(%i / %i) = %i leave %i for the last; give explicit sizes",
                    partition->axis, shape, length, count, count - 1, length, count, chunk, last);
    return set_regular(partition, kept, chunk, kept == count ? last : chunk);
}

static bool partition_equally(const Shape *shape, int64_t count, Partition *partition,
                              Fault *fault) {
    int64_t length = shape->dims[partition->axis];
    if (length >= 0 && length % count)
        return fail(fault, "uneven-split",
                    "axis %d of shape %S has length %i, which does not divide evenly into %i "
                    "outputs; give explicit sizes, or num_outputs from opset 18 on",
                    partition->axis, shape, length, count);
    return partition_by_count(shape, count, count, partition, fault);
}

bool check_split_request(const SplitRequest *request, Fault *fault) {
    if (request->outputs == 0)
        return fail(fault, "outputs", "the node has no outputs, but Split needs at least 1");
    if (!request->has_num_outputs)
        return check_part_count(request->outputs, fault);
    if (request->sizes.kind != INTEGERS_ABSENT)
        return fail(fault, "sizes-and-num-outputs",
                    "both sizes (split) and num_outputs=%i are given; give only one of them",
                    request->num_outputs);
    if (request->num_outputs < 1)
        return fail(fault, "num-outputs-range", "num_outputs must be at least 1, but it is %i",
                    request->num_outputs);
    if (request->outputs > request->num_outputs)
        return fail(fault, "too-many-outputs", "the node has %i outputs, more than num_outputs=%i",
                    request->outputs, request->num_outputs);
    return check_part_count(request->num_outputs, fault);
}

bool resolve_split(const Shape *shape, const SplitRequest *request, Partition *partition,
                   Fault *fault) {
    partition->drops_axis = false;
    if (!check_split_request(request, fault) ||
        !resolve_axis(shape, request->axis, &partition->axis, fault))
        return false;
    const Integers *sizes = &request->sizes;
    int64_t outputs = request->outputs;
    if (sizes->kind == INTEGERS_LIST) {
        if (outputs != NOT_A_NODE && sizes->count != outputs)
            return fail(fault, "sizes-count", "sizes %L give %i parts, but the node has %i outputs",
                        sizes->values, sizes->count, sizes->count, outputs);
        return partition_by_sizes(shape, sizes, partition, fault);
    }
    if (sizes->kind == INTEGERS_SCALAR)
        return fail(fault, "not-1d", "sizes must be 1-D, but they are the scalar %i",
                    sizes->values[0]);
    if (sizes->kind == INTEGERS_UNKNOWN)
        return set_unknown(partition, outputs, shape->dims[partition->axis]);
    if (request->has_num_outputs)
        return partition_by_count(shape, request->num_outputs,
                                  outputs == NOT_A_NODE ? request->num_outputs : outputs, partition,
                                  fault);
    if (outputs == NOT_A_NODE)
        return partition_by_chunk(shape, 1, partition, fault);
    return partition_equally(shape, outputs, partition, fault);
}

bool splits_unevenly(const SplitRequest *request, int64_t length) {
    return request->has_num_outputs && request->num_outputs > 1 && length >= 0 &&
           (length == 0 || length % request->num_outputs != 0);
}

bool resolve_sequence(const Shape *shape, int64_t axis, const Integers *split, bool keepdims,
                      Partition *partition, Fault *fault) {
    partition->drops_axis = !keepdims && split->kind == INTEGERS_ABSENT;
    if (!resolve_axis(shape, axis, &partition->axis, fault))
        return false;
    if (split->kind == INTEGERS_LIST)
        return partition_by_sizes(shape, split, partition, fault);
    if (split->kind == INTEGERS_UNKNOWN)
        return set_unknown(partition, LENGTH_UNKNOWN, LENGTH_UNKNOWN);
    return partition_by_chunk(shape, split->kind == INTEGERS_SCALAR ? split->values[0] : 1,
                              partition, fault);
}
