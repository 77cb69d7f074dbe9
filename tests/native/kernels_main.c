/* Every kernel of every instruction set, against guard pages. Usage: kernels RANDOM_CASES */
#include "copy_case.h"
#include "core/tuning.h"
#include "kernels/kernels.h"

static long cases_run;

/* `rows` rows of bytes, as `part_count` parts of `width` and then `extra` bytes of one more. */
static void run_rows(ptrdiff_t rows, int part_count, int width, int extra, int misalignment) {
    ptrdiff_t row_bytes = (ptrdiff_t)part_count * width + extra;
    CopyCase test = {
        .source = {NULL, 1, {2, {rows, row_bytes}}, {row_bytes, 1}},
        .axis = 1,
        .part_count = part_count + (extra > 0),
        .target_step = 1,
        .misalignment = misalignment,
        .shares = 1,
    };
    for (int i = 0; i < test.part_count; i++)
        test.lengths[i] = i < part_count ? width : extra;
    /* Forwards, loads reach past the end of the source; backwards, past its start. */
    for (int variant = 0; variant < 4; variant++, cases_run++) {
        test.at_end = variant & 1;
        test.source.strides[0] = test.at_end ? row_bytes : -row_bytes;
        test.streaming = variant & 2;
        test.prefetching = (variant + rows + misalignment) & 1;
        run_case(&test);
    }
}

static void sweep_shuffles(void) {
    static const int part_counts[] = {1, 2, 3, 4, 5, 8, 9, 16, 17};
    static const int widths[] = {1, 2, 3, 4, 6, 8, 12, 16, 20, 32};
    for (size_t p = 0; p < sizeof part_counts / sizeof *part_counts; p++)
        for (size_t w = 0; w < sizeof widths / sizeof *widths; w++)
            for (int tail = 0; tail < 64; tail++) {
                int count = part_counts[p];
                ptrdiff_t rows = FEWEST_SHUFFLED_ITEMS / count + 130 + tail;
                run_rows(rows, count, widths[w], count == 1 ? 1 + tail % 5 : 0, 0);
                run_rows(rows, count, widths[w], tail % 3, tail);
            }
}

static void sweep_rows(void) {
    for (int width = 1; width <= 330; width++)
        for (int misalignment = 0; misalignment < 64; misalignment++)
            run_rows(3, 1, width, 1, misalignment);
    for (int width = 4090; width < 4090 + 70; width++)
        for (int times = 1; times <= 3; times++)
            run_rows(2, 2, times * width, 0, width % 2 * width % 64);
}

/* Dense `counts`, innermost first, with the target's axes in another `order`. */
static void run_permuted(ptrdiff_t item_size, const ptrdiff_t *counts, const int *order,
                         int variant) {
    CopyCase test = {.source = {NULL, item_size, {3, {0}}, {0}},
                     .part_count = 1,
                     .target_step = 1,
                     .at_end = variant & 1,
                     .shares = 1,
                     .prefetching = variant & 8};
    ptrdiff_t stride = item_size;
    for (int i = 0; i < 3; stride *= counts[i++]) {
        test.source.shape.dims[order[i]] = counts[i];
        test.source.strides[order[i]] = ((variant >> 1 & 3) == i + 1 ? -stride : stride);
    }
    test.lengths[0] = (ptrdiff_t)test.source.shape.dims[0];
    run_case(&test);
    cases_run++;
}

/* Two short axes of every length that a block treats differently, and one with room for a margin.
 */
static void sweep_blocks(void) {
    static const ptrdiff_t item_sizes[] = {1, 2, 3, 4, 8, 16};
    static const ptrdiff_t shorts[] = {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33};
    static const int orders[][3] = {{2, 1, 0}, {2, 0, 1}, {1, 2, 0},
                                    {1, 0, 2}, {0, 2, 1}, {0, 1, 2}};
    enum { SHORTS = sizeof shorts / sizeof *shorts };
    Dice dice = {0};
    for (size_t item = 0; item < sizeof item_sizes / sizeof *item_sizes; item++)
        for (int pair = 0; pair < SHORTS * SHORTS; pair++)
            for (int longest = 0; longest < 3; longest++)
                for (size_t order = 0; order < sizeof orders / sizeof *orders; order++) {
                    ptrdiff_t counts[3], a = shorts[pair / SHORTS], b = shorts[pair % SHORTS];
                    counts[longest] = 24 + 2000 / (a * b) + roll(&dice, 32);
                    counts[(longest + 1) % 3] = a;
                    counts[(longest + 2) % 3] = b;
                    run_permuted(item_sizes[item], counts, orders[order], (int)roll(&dice, 16));
                }
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    long random_cases = strtol(argv[1], NULL, 10);
    engine_init();
    for (const KernelSet *const *set = available_kernels(); *set; set++) {
        active_kernels = *set;
        cases_run = 0;
        sweep_shuffles();
        sweep_rows();
        sweep_blocks();
        for (long seed = 0; seed < random_cases; seed++, cases_run++) {
            Dice dice = {.state = (uint64_t)seed};
            CopyCase test;
            draw_case(&dice, MOST_CASE_BYTES, &test);
            run_case(&test);
        }
        printf("%s: %ld cases\n", (*set)->name, cases_run);
    }
    return 0;
}
