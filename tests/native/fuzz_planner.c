/* A libFuzzer target for the planner and the kernels that it picks. */
#include "copy_case.h"
#include "kernels/kernels.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!streaming_threshold())
        engine_init();
    Dice dice = {data, size, 0};
    const KernelSet *const *set = available_kernels();
    for (ptrdiff_t skip = roll(&dice, 3); skip && set[1]; skip--)
        set++;
    active_kernels = *set;
    CopyCase test;
    draw_case(&dice, MOST_CASE_BYTES / 16, &test);
    run_case(&test);
    return 0;
}
