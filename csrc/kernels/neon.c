/* AArch64 NEON: one 16-byte lane. The compiler already makes vector moves of the portable rows,
 * and these CPUs stop caching long runs of stores by themselves. */
#include "kernels/kernels.h"

#ifdef HAS_NEON_KERNELS

#include <arm_neon.h>
#include <string.h>

#define KERNEL

typedef uint8x16_t Vector;
enum { LANE_BYTES = 16, LANES = 1, IS_MASKED = false };

static ALWAYS_INLINE Vector load_table(const uint8_t *bytes) {
    return vld1q_u8(bytes);
}

static ALWAYS_INLINE Vector load_lanes(const char *first, ptrdiff_t distance) {
    (void)distance;
    return vld1q_u8((const uint8_t *)first);
}

static ALWAYS_INLINE Vector look_up(Vector vector, Vector table) {
    return vqtbl1q_u8(vector, table);
}

static ALWAYS_INLINE Vector zip(Vector a, Vector b, int slot_bytes, bool high) {
#define ZIP_AS(type)                                                                               \
    vreinterpretq_u8_##type(                                                                       \
        high ? vzip2q_##type(vreinterpretq_##type##_u8(a), vreinterpretq_##type##_u8(b))           \
             : vzip1q_##type(vreinterpretq_##type##_u8(a), vreinterpretq_##type##_u8(b)))
    if (slot_bytes == 1)
        return high ? vzip2q_u8(a, b) : vzip1q_u8(a, b);
    if (slot_bytes == 2)
        return ZIP_AS(u16);
    return slot_bytes == 4 ? ZIP_AS(u32) : ZIP_AS(u64);
#undef ZIP_AS
}

static ALWAYS_INLINE void store_whole(char *target, Vector vector) {
    vst1q_u8((uint8_t *)target, vector);
}

static ALWAYS_INLINE void store_packed(char *target, Vector vector, ptrdiff_t lane_used) {
    (void)lane_used;
    store_whole(target, vector);
}

static ALWAYS_INLINE Vector load_exactly(const char *first, ptrdiff_t distance, int bytes,
                                         int end) {
    const uint8_t *source = (const uint8_t *)first, *last = source + bytes - end;
    if (end == LANE_BYTES)
        return load_lanes(first, distance);
    if (end > SHORTEST_END)
        return vcombine_u8(vld1_u8(source), vld1_u8(last));
    uint32_t low, high;
    memcpy(&low, source, sizeof low);
    memcpy(&high, last, sizeof high);
    return vreinterpretq_u8_u32(vsetq_lane_u32(high, vdupq_n_u32(low), 1));
}

static ALWAYS_INLINE void store_exactly(char *target, Vector vector, int lane, int bytes, int end) {
    (void)lane;
    uint8_t *last = (uint8_t *)target + bytes - end;
    if (end == LANE_BYTES) {
        store_whole(target, vector);
    } else if (end > SHORTEST_END) {
        vst1_u8((uint8_t *)target, vget_low_u8(vector));
        vst1_u8(last, vget_high_u8(vector));
    } else {
        uint32_t low = vgetq_lane_u32(vreinterpretq_u32_u8(vector), 0);
        uint32_t high = vgetq_lane_u32(vreinterpretq_u32_u8(vector), 1);
        memcpy(target, &low, sizeof low);
        memcpy(last, &high, sizeof high);
    }
}

#include "kernels/block_template.h"
#include "kernels/shuffle_template.h"

const Shuffler neon_shuffler = {
    .shuffle = shuffle,
    .lane_bytes = LANE_BYTES,
    .lanes = LANES,
    .load_cost = 1,
    .shuffle_cost = 1,
    .store_cost = 3,
    .packed_store_cost = 5,
};

const Permuter neon_permuter = {
    .permute = permute,
    .lane_bytes = LANE_BYTES,
    .lanes = LANES,
    .is_masked = IS_MASKED,
    .costs =
        {.block = 6, .load = 2, .partial_load = 4, .shuffle = 1, .store = 3, .partial_store = 6},
};

#endif
