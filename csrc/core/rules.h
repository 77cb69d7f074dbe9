/* The ONNX rules for sizes and bounds. Running a node and inferring its shapes both come here. */
#ifndef ONNXSPLIT_RULES_H
#define ONNXSPLIT_RULES_H

#include "core/fault.h"

enum { MAX_PARTS = 1 << 24 };

typedef enum {
    INTEGERS_ABSENT,
    INTEGERS_UNKNOWN, /* present, but known only at run time */
    INTEGERS_SCALAR,
    INTEGERS_LIST,
} IntegersKind;

typedef struct {
    IntegersKind kind;
    int64_t count;
    const int64_t *values;
} Integers;

/* Consecutive parts of one axis. Where they are regular, no list of sizes is built. */
typedef struct {
    int axis;
    bool drops_axis;
    int64_t count;        /* may be LENGTH_UNKNOWN for a sequence */
    const int64_t *sizes; /* or NULL: every part is `chunk` long, but the last is `last` */
    int64_t chunk, last;
} Partition;

static inline int64_t part_length(const Partition *partition, int64_t index) {
    if (partition->sizes)
        return partition->sizes[index];
    return index == partition->count - 1 ? partition->last : partition->chunk;
}

enum { NOT_A_NODE = -1 };

typedef struct {
    int64_t axis;
    Integers sizes;
    bool has_num_outputs;
    int64_t num_outputs;
    int64_t outputs; /* the node's output count, or NOT_A_NODE */
} SplitRequest;

/* The part of the Split rules that needs no shape. */
bool check_split_request(const SplitRequest *request, Fault *fault);

bool resolve_split(const Shape *shape, const SplitRequest *request, Partition *partition,
                   Fault *fault);

/* Whether a valid request relies on the rule for a shorter or empty last part. */
bool splits_unevenly(const SplitRequest *request, int64_t length);

bool resolve_sequence(const Shape *shape, int64_t axis, const Integers *split, bool keepdims,
                      Partition *partition, Fault *fault);

enum { BOUND_STARTS, BOUND_ENDS, BOUND_AXES, BOUND_STEPS, BOUND_COUNT };
extern const char *const bound_names[BOUND_COUNT];

/* One entry of a list that is known, or its default if the list is absent. */
static inline int64_t bound_at(const Integers bounds[BOUND_COUNT], int bound, int64_t entry) {
    if (bounds[bound].kind == INTEGERS_LIST)
        return bounds[bound].values[entry];
    return bound == BOUND_AXES ? entry : 1;
}

/* What a Slice keeps of each axis. The step is 1 where fewer than two items are kept. */
typedef struct {
    Shape shape;
    int64_t starts[MAX_RANK], steps[MAX_RANK];
} Window;

bool resolve_slice(const Shape *shape, const Integers bounds[BOUND_COUNT], Window *window,
                   Fault *fault);

void apply_window(Layout *layout, const Window *window);

/* Turns a possibly negative axis into an index of `shape`. */
static inline bool resolve_axis(const Shape *shape, int64_t axis, int *index, Fault *fault) {
    if (axis >= -shape->rank && axis < shape->rank) {
        *index = (int)(axis < 0 ? axis + shape->rank : axis);
        return true;
    }
    if (shape->rank == 0)
        fail(fault, "rank-zero", "the input has rank 0, so it has no axis %i", axis);
    else
        fail(fault, "axis-range", "axis %i is out of range for shape %S, whose axes are %d to %d",
             axis, shape, -shape->rank, shape->rank - 1);
    return false;
}

#endif
