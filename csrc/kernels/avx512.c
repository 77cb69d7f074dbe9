/* AVX-512 with VBMI: one 64-byte lane, since its byte shuffles reach across the register. Where
 * slots of 1 or 2 bytes are best, the AVX2 shuffler takes over. Rows are AVX2's too: 64-byte
 * loads from a source that is not aligned are slower. */
#include "kernels/kernels.h"

#ifdef HAS_X86_KERNELS

#include <immintrin.h>

#define KERNEL TARGET("avx512f,avx512bw,avx512vl,avx512vbmi")

typedef __m512i Vector;
enum { LANE_BYTES = 64, LANES = 1, IS_MASKED = true };

KERNEL static ALWAYS_INLINE Vector load_lanes(const char *first, ptrdiff_t distance) {
    (void)distance;
    return _mm512_loadu_si512(first);
}

KERNEL static ALWAYS_INLINE Vector load_table(const uint8_t *bytes) {
    return _mm512_loadu_si512(bytes);
}

KERNEL static ALWAYS_INLINE Vector look_up(Vector vector, Vector table) {
    return _mm512_permutexvar_epi8(table, vector);
}

/* Which 32-bit word of the pair (a, b) goes to `word` of their zip. */
static ALWAYS_INLINE int zip_source(int word, int slot_bytes, bool high) {
    int slot_words = slot_bytes / 4, slot = word / slot_words;
    return slot % 2 * 16 + high * 8 + slot / 2 * slot_words + word % slot_words;
}

KERNEL static ALWAYS_INLINE Vector zip(Vector a, Vector b, int slot_bytes, bool high) {
#define FROM(word) zip_source(word, slot_bytes, high)
    Vector sources = _mm512_set_epi32(FROM(15), FROM(14), FROM(13), FROM(12), FROM(11), FROM(10),
                                      FROM(9), FROM(8), FROM(7), FROM(6), FROM(5), FROM(4), FROM(3),
                                      FROM(2), FROM(1), FROM(0));
#undef FROM
    return _mm512_permutex2var_epi32(a, sources, b);
}

KERNEL static ALWAYS_INLINE void store_whole(char *target, Vector vector) {
    _mm512_storeu_si512(target, vector);
}

KERNEL static ALWAYS_INLINE void store_packed(char *target, Vector vector, ptrdiff_t lane_used) {
    _mm512_mask_storeu_epi8(target, UINT64_MAX >> (LANE_BYTES - lane_used), vector);
}

KERNEL static ALWAYS_INLINE Vector load_exactly(const char *first, ptrdiff_t distance, int bytes,
                                                int end) {
    if (end == LANE_BYTES)
        return load_lanes(first, distance);
    return _mm512_maskz_loadu_epi8(UINT64_MAX >> (LANE_BYTES - bytes), first);
}

KERNEL static ALWAYS_INLINE void store_exactly(char *target, Vector vector, int lane, int bytes,
                                               int end) {
    (void)lane;
    if (end == LANE_BYTES)
        store_whole(target, vector);
    else
        store_packed(target, vector, bytes);
}

#include "kernels/block_template.h"
#include "kernels/shuffle_template.h"

const Shuffler avx512_shuffler = {
    .shuffle = shuffle,
    .lane_bytes = LANE_BYTES,
    .lanes = LANES,
    .stores_exactly = true,
    .load_cost = 2,
    .shuffle_cost = 4,
    .store_cost = 3,
    .packed_store_cost = 10,
};

const Permuter avx512_permuter = {
    .permute = permute,
    .lane_bytes = LANE_BYTES,
    .lanes = LANES,
    .is_masked = IS_MASKED,
    .costs =
        {.block = 6, .load = 4, .partial_load = 4, .shuffle = 2, .store = 6, .partial_store = 7},
};

#endif
