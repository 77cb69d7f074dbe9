/* The kernel sets, and which of them the CPU and the operating system support. */
#include "kernels/kernels.h"

static const KernelSet portable_kernels = {
    .name = "portable", .copy_rows = portable_copy_rows, .copy_pieces = portable_copy_pieces};

const KernelSet *active_kernels = &portable_kernels;

#ifdef HAS_X86_KERNELS

static const KernelSet avx2_kernels = {"avx2",           avx2_copy_rows, avx2_copy_pieces,
                                       avx2_stream_rows, avx2_fence,     {&avx2_shuffler},
                                       {&avx2_permuter}};
static const KernelSet avx512_kernels = {"avx512",
                                         avx2_copy_rows,
                                         avx2_copy_pieces,
                                         avx2_stream_rows,
                                         avx2_fence,
                                         {&avx512_shuffler, &avx2_shuffler},
                                         {&avx512_permuter, &avx2_permuter}};

#ifdef __GNUC__
static bool has_avx2(void) {
    return __builtin_cpu_supports("avx2");
}

static bool has_avx512(void) {
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512vbmi");
}
#else
static bool has_features(unsigned saved_state, unsigned ebx_bits, unsigned ecx_bits) {
    enum { OSXSAVE = 1 << 27 };
    int registers[4];
    __cpuid(registers, 1);
    if (!(registers[2] & OSXSAVE) || (_xgetbv(0) & saved_state) != saved_state)
        return false;
    __cpuidex(registers, 7, 0);
    return (registers[1] & ebx_bits) == ebx_bits && (registers[2] & ecx_bits) == ecx_bits;
}

static bool has_avx2(void) {
    return has_features(0x06, 1U << 5, 0);
}

static bool has_avx512(void) {
    return has_features(0xe6, 1U << 30 | 1U << 31, 1U << 1); /* BW, VL and VBMI */
}
#endif

const KernelSet *const *available_kernels(void) {
    static const KernelSet *const sets[][4] = {
        {&portable_kernels},
        {&portable_kernels, &avx2_kernels},
        {&portable_kernels, &avx2_kernels, &avx512_kernels},
    };
    return sets[has_avx2() ? 1 + has_avx512() : 0];
}

#else

#ifdef HAS_NEON_KERNELS
static const KernelSet neon_kernels = {.name = "neon",
                                       .copy_rows = portable_copy_rows,
                                       .copy_pieces = portable_copy_pieces,
                                       .shufflers = {&neon_shuffler},
                                       .permuters = {&neon_permuter}};
#endif

const KernelSet *const *available_kernels(void) {
    static const KernelSet *const sets[] = {
        &portable_kernels,
#ifdef HAS_NEON_KERNELS
        &neon_kernels,
#endif
        NULL,
    };
    return sets;
}

#endif
