/* AArch64 NEON: one 16-byte lane. The compiler already makes vector moves of the portable rows,
 * and these CPUs stop caching long runs of stores by themselves. */
#include "kernels/kernels.h"

#ifdef HAS_NEON_KERNELS

#include <arm_neon.h>

#define KERNEL

typedef uint8x16_t Vector;
enum { LANE_BYTES = 16, LANES = 1 };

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

#endif
