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
    if (dice->left < 2)
        return (ptrdiff_t)((dice->state >> 33) % (uint64_t)sides);
    dice->left -= 2;
    dice->bytes += 2;
    return (dice->bytes[-1] << 8 | dice->bytes[-2]) % sides;
}

#endif
