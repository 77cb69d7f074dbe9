/* What C11 leaves to the compiler. */
#ifndef ONNXSPLIT_COMPILER_H
#define ONNXSPLIT_COMPILER_H

#if defined(__x86_64__) || defined(_M_X64)
#define HAS_X86_KERNELS 1
#elif (defined(__aarch64__) && !defined(__AARCH64EB__)) || defined(_M_ARM64)
#define HAS_NEON_KERNELS 1
#endif

#ifdef __GNUC__
#define PRAGMA(text) _Pragma(#text)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define TARGET(features) __attribute__((target(features)))
#define UNROLL(times) PRAGMA(GCC unroll times)
#define PREFETCH(address) __builtin_prefetch(address)
#define CPU_IS_INTEL __builtin_cpu_is("intel")
#else
#include <intrin.h>
#define ALWAYS_INLINE __forceinline
#define TARGET(features)
#define UNROLL(times)
#define PREFETCH(address) ((void)(address))
#define CPU_IS_INTEL 0
#endif

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define HAS_ADDRESS_SANITIZER 1
#endif
#endif

#if defined(HAS_ADDRESS_SANITIZER) || defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#undef UNROLL /* unrolled kernels take minutes to instrument */
#define UNROLL(times)
#define MARK_USABLE(start, size) ASAN_UNPOISON_MEMORY_REGION(start, size)
#define MARK_UNUSABLE(start, size) ASAN_POISON_MEMORY_REGION(start, size)
#else
#define MARK_USABLE(start, size) ((void)0)
#define MARK_UNUSABLE(start, size) ((void)0)
#endif

/* Tells the CPU that this is a spin loop. */
static inline void cpu_relax(void) {
#if defined(HAS_X86_KERNELS) && defined(__GNUC__)
    __builtin_ia32_pause();
#elif defined(HAS_X86_KERNELS)
    _mm_pause();
#elif defined(HAS_NEON_KERNELS) && defined(__GNUC__)
    __asm__ volatile("yield");
#endif
}

#endif
