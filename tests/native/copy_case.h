/* Runs one copy between guard pages and compares it with an item-by-item oracle. */
#ifndef ONNXSPLIT_TESTS_COPY_CASE_H
#define ONNXSPLIT_TESTS_COPY_CASE_H

#include <stdbool.h>

#include "check.h"
#include "core/copy.h"

enum { MOST_CASE_PARTS = 150, MOST_CASE_BYTES = 1 << 20 };

/* With this many shares, a case is cut into boxes even if its parts could be one nest. */
enum { ONLY_BOXES = 6 };

typedef struct {
    Layout source; /* `data` is set by run_case */
    int axis, part_count;
    ptrdiff_t lengths[MOST_CASE_PARTS];
    int target_step; /* above 1, the only part's items lie this many apart */
    bool at_end;     /* buffers end at a guard page, else they begin at one */
    int misalignment, shares;
    bool streaming, prefetching;
} CopyCase;

void draw_case(Dice *dice, ptrdiff_t most_bytes, CopyCase *drawn);
void run_case(CopyCase *test);

#endif
