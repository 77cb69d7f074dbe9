/* What the native test programs share. They use the core without Python. */
#ifndef ONNXSPLIT_TESTS_CHECK_H
#define ONNXSPLIT_TESTS_CHECK_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            (void)fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);          \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* Choices come from a fuzzer's bytes while they last, and then from a seeded generator. */
typedef struct {
    const uint8_t *bytes;
    size_t left;
    uint64_t state;
} Dice;

static inline ptrdiff_t roll(Dice *dice, ptrdiff_t sides) {
    dice->state = dice->state * 6364136223846793005U + 1442695040888963407U;
    ptrdiff_t value = (ptrdiff_t)(dice->state >> 33);
    if (dice->left >= 2) {
        value = dice->bytes[1] << 8 | dice->bytes[0];
        dice->left -= 2;
        dice->bytes += 2;
    }
    value %= sides;
    CHECK(value >= 0 && value < sides);
    return value;
}

#endif
