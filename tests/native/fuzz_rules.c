/* A libFuzzer target for node parsing and the rules. The first byte picks which. */
#include <string.h>

#include "check.h"
#include "core/form.h"

enum { MOST_INTEGERS = 6 };

static int64_t draw_integer(Dice *dice) {
    static const int64_t anchors[] = {
        0, 0, 0, 0, MAX_PARTS, INT64_C(1) << 32, INT64_MAX / 2, INT64_MAX - 8, INT64_MIN + 8};
    return anchors[roll(dice, 9)] + (roll(dice, 17) - 8);
}

static Integers draw_integers(Dice *dice, int64_t *values) {
    Integers list = {(IntegersKind)roll(dice, 4), roll(dice, MOST_INTEGERS), values};
    for (int i = 0; i < MOST_INTEGERS; i++)
        values[i] = draw_integer(dice);
    return list;
}

static void draw_shape(Dice *dice, Shape *shape) {
    shape->rank = (int)roll(dice, 5);
    for (int i = 0; i < shape->rank; i++) {
        int64_t length = draw_integer(dice);
        shape->dims[i] = length < 0 ? LENGTH_SYMBOLIC : length;
    }
}

static void check_fault(const Fault *fault) {
    CHECK(*fault->code && *fault->message && strlen(fault->message) + 1 < sizeof fault->message);
}

/* Accepted parts must lie within the axis, since the engine trusts them. */
static void check_partition(const Shape *shape, const Partition *partition, bool is_whole) {
    CHECK(partition->axis >= 0 && partition->axis < shape->rank && partition->count <= MAX_PARTS);
    int64_t left = shape->dims[partition->axis];
    if (left < 0 || partition->count > 1000)
        return;
    for (int64_t i = 0; i < partition->count; i++) {
        int64_t length = part_length(partition, i);
        CHECK(length >= 0 && length <= left);
        left -= length;
    }
    CHECK(left == 0 || !is_whole);
}

static void fuzz_sizes(Dice *dice) {
    Shape shape;
    draw_shape(dice, &shape);
    int64_t values[MOST_INTEGERS];
    SplitRequest request = {.axis = draw_integer(dice)};
    request.sizes = draw_integers(dice, values);
    request.has_num_outputs = roll(dice, 2);
    request.num_outputs = draw_integer(dice);
    request.outputs = roll(dice, 8) - 1;
    Partition partition;
    Fault fault;
    bool is_sequence = roll(dice, 2);
    if (!(is_sequence ? resolve_sequence(&shape, request.axis, &request.sizes, roll(dice, 2),
                                         &partition, &fault)
                      : resolve_split(&shape, &request, &partition, &fault)))
        check_fault(&fault);
    else if (request.sizes.kind != INTEGERS_UNKNOWN)
        check_partition(&shape, &partition,
                        is_sequence || !request.has_num_outputs ||
                            partition.count == request.num_outputs);
}

static void fuzz_bounds(Dice *dice) {
    Shape shape;
    draw_shape(dice, &shape);
    int64_t values[BOUND_COUNT][MOST_INTEGERS];
    Integers bounds[BOUND_COUNT];
    for (int i = 0; i < BOUND_COUNT; i++)
        bounds[i] = draw_integers(dice, values[i]);
    Window window;
    Fault fault;
    if (!resolve_slice(&shape, bounds, &window, &fault)) {
        check_fault(&fault);
        return;
    }
    for (int i = 0; i < shape.rank; i++) {
        if (window.shape.dims[i] <= 0)
            continue;
        int64_t last = window.starts[i] + (window.shape.dims[i] - 1) * window.steps[i];
        CHECK(window.starts[i] >= 0 && window.starts[i] < shape.dims[i]);
        CHECK(last >= 0 && last < shape.dims[i]);
    }
}

static void fuzz_node(Text message, int64_t opset) {
    Node node;
    Fault fault;
    if (!read_node(message, &node, &fault) || !check_form(&node, opset, &fault)) {
        check_fault(&fault);
        return;
    }
    for (int i = 0; i <= ATTRIBUTE_SPLIT; i++) {
        int64_t *values = malloc((size_t)node.attributes[i].value * sizeof *values);
        read_attribute_list(&node.attributes[i], values);
        free(values);
    }
    int64_t outputs = 0;
    for (Text name; next_output(&message, &name);)
        outputs++;
    CHECK(outputs == node.output_count && node.input_count <= MAX_NODE_INPUTS);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;
    Dice dice = {data + 1, size - 1, 0};
    if (data[0] < 32)
        fuzz_node((Text){data + 1, size - 1}, data[0]);
    else if (data[0] % 2)
        fuzz_sizes(&dice);
    else
        fuzz_bounds(&dice);
    return 0;
}
