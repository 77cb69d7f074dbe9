/* AVX2: two 16-byte lanes, because its byte shuffles cannot cross from one to the other. */
#include "kernels/kernels.h"

#ifdef HAS_X86_KERNELS

#include <immintrin.h>
#include <string.h>

#define KERNEL TARGET("avx2")
#define COPY_ROWS avx2_copy_rows
#define COPY_PIECES avx2_copy_pieces

typedef __m256i Vector;
enum { LANE_BYTES = 16, LANES = 2, IS_MASKED = false };

KERNEL static ALWAYS_INLINE Vector load_whole(const char *source) {
    return _mm256_loadu_si256((const Vector *)source);
}

KERNEL static ALWAYS_INLINE void store_whole(char *target, Vector vector) {
    _mm256_storeu_si256((Vector *)target, vector);
}

KERNEL static ALWAYS_INLINE void move32(char *target, const char *source) {
    store_whole(target, load_whole(source));
}

KERNEL static ALWAYS_INLINE void move64(char *target, const char *source) {
    Vector low = load_whole(source), high = load_whole(source + 32);
    store_whole(target, low);
    store_whole(target + 32, high);
}

KERNEL static ALWAYS_INLINE void stream64(char *target, const char *source) {
    Vector low = load_whole(source), high = load_whole(source + 32);
    _mm256_stream_si256((Vector *)target, low);
    _mm256_stream_si256((Vector *)target + 1, high);
}

KERNEL static ALWAYS_INLINE Vector load_lanes(const char *first, ptrdiff_t distance) {
    return _mm256_inserti128_si256(_mm256_castsi128_si256(_mm_loadu_si128((const __m128i *)first)),
                                   _mm_loadu_si128((const __m128i *)(first + distance)), 1);
}

KERNEL static ALWAYS_INLINE Vector load_table(const uint8_t *bytes) {
    return _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)bytes));
}

KERNEL static ALWAYS_INLINE Vector look_up(Vector vector, Vector table) {
    return _mm256_shuffle_epi8(vector, table);
}

KERNEL static ALWAYS_INLINE Vector zip(Vector a, Vector b, int slot_bytes, bool high) {
    if (slot_bytes == 1)
        return high ? _mm256_unpackhi_epi8(a, b) : _mm256_unpacklo_epi8(a, b);
    if (slot_bytes == 2)
        return high ? _mm256_unpackhi_epi16(a, b) : _mm256_unpacklo_epi16(a, b);
    if (slot_bytes == 4)
        return high ? _mm256_unpackhi_epi32(a, b) : _mm256_unpacklo_epi32(a, b);
    return high ? _mm256_unpackhi_epi64(a, b) : _mm256_unpacklo_epi64(a, b);
}

KERNEL static ALWAYS_INLINE void store_packed(char *target, Vector vector, ptrdiff_t lane_used) {
    _mm_storeu_si128((__m128i *)target, _mm256_castsi256_si128(vector));
    _mm_storeu_si128((__m128i *)(target + lane_used), _mm256_extracti128_si256(vector, 1));
}

KERNEL static ALWAYS_INLINE __m128i load_ends(const char *source, int bytes, int end) {
    const char *last = source + bytes - end;
    if (end == LANE_BYTES)
        return _mm_loadu_si128((const __m128i *)source);
    if (end > SHORTEST_END)
        return _mm_unpacklo_epi64(_mm_loadl_epi64((const __m128i *)source),
                                  _mm_loadl_epi64((const __m128i *)last));
    int32_t low, high;
    memcpy(&low, source, sizeof low);
    memcpy(&high, last, sizeof high);
    return _mm_unpacklo_epi32(_mm_cvtsi32_si128(low), _mm_cvtsi32_si128(high));
}

KERNEL static ALWAYS_INLINE Vector load_exactly(const char *first, ptrdiff_t distance, int bytes,
                                                int end) {
    return _mm256_inserti128_si256(_mm256_castsi128_si256(load_ends(first, bytes, end)),
                                   load_ends(first + distance, bytes, end), 1);
}

KERNEL static ALWAYS_INLINE void store_exactly(char *target, Vector vector, int index, int bytes,
                                               int end) {
    __m128i lane = index ? _mm256_extracti128_si256(vector, 1) : _mm256_castsi256_si128(vector);
    char *last = target + bytes - end;
    if (end == LANE_BYTES) {
        _mm_storeu_si128((__m128i *)target, lane);
    } else if (end > SHORTEST_END) {
        _mm_storel_epi64((__m128i *)target, lane);
        _mm_storel_epi64((__m128i *)last, _mm_unpackhi_epi64(lane, lane));
    } else {
        int32_t low = _mm_cvtsi128_si32(lane), high = _mm_extract_epi32(lane, 1);
        memcpy(target, &low, sizeof low);
        memcpy(last, &high, sizeof high);
    }
}

#include "kernels/block_template.h"
#include "kernels/rows_template.h"
#include "kernels/shuffle_template.h"

/* Streams the whole lines of `size` bytes, and returns their size. */
KERNEL static ALWAYS_INLINE ptrdiff_t stream_lines(char *target, const char *source,
                                                   ptrdiff_t size) {
    ptrdiff_t way = size / STREAM_WAYS >= SHORTEST_STREAM_WAY && CPU_IS_INTEL
                        ? size / STREAM_WAYS / 64 * 64
                        : 0,
              at = 0;
    for (; at < way; at += 64)
        for (int i = 0; i < STREAM_WAYS; i++)
            stream64(target + at + i * way, source + at + i * way);
    for (at = STREAM_WAYS * way; at + 64 <= size; at += 64) {
        PREFETCH(source + at + STREAM_PREFETCH_BYTES);
        stream64(target + at, source + at);
    }
    return at;
}

/* A streaming store pays only for a whole line, so a line that two rows share is joined first. */
KERNEL void avx2_stream_rows(char *target, const char *source, ptrdiff_t source_stride,
                             ptrdiff_t rows, ptrdiff_t width, StreamEnds ends) {
    ptrdiff_t at = 0;
    for (ptrdiff_t row = 0; row < rows; row++) {
        char *to = target + row * width;
        const char *from = source + row * source_stride;
        ptrdiff_t behind = (ptrdiff_t)((uintptr_t)to % 64);
        at = behind ? 64 - behind : 0;
        if (behind && row == 0 && ends.begins) {
            memcpy(to, from, (size_t)at);
        } else if (behind) {
            char seam[128];
            move64(seam, from - source_stride + width - 64);
            move64(seam + 64, from);
            stream64(to - behind, seam + at);
        }
        at += stream_lines(to + at, from + at, width - at);
    }
    if (ends.finishes && at < width)
        memcpy(target + (rows - 1) * width + at, source + (rows - 1) * source_stride + at,
               (size_t)(width - at));
}

void avx2_fence(void) {
    _mm_sfence();
}

const Shuffler avx2_shuffler = {
    .shuffle = shuffle,
    .lane_bytes = LANE_BYTES,
    .lanes = LANES,
    .load_cost = 5,
    .shuffle_cost = 2,
    .store_cost = 6,
    .packed_store_cost = 12,
};

const Permuter avx2_permuter = {
    .permute = permute,
    .lane_bytes = LANE_BYTES,
    .lanes = LANES,
    .is_masked = IS_MASKED,
    .costs =
        {.block = 6, .load = 4, .partial_load = 9, .shuffle = 1, .store = 7, .partial_store = 14},
};

#endif
