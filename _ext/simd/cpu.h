/* The widest tier that both the CPU and the operating system support: 0 base, 1 avx2, 2 avx512. */
#if defined(__x86_64__)
#include <cpuid.h>

static inline int has_all(unsigned flags, unsigned wanted) { return (flags & wanted) == wanted; }

static inline int widest_tier(void) {
    unsigned a, b, c, d, basic, extended, structured, saved_state;
    if (!__get_cpuid(1, &a, &b, &basic, &d) || !__get_cpuid(0x80000001, &a, &b, &extended, &d) ||
        !__get_cpuid_count(7, 0, &a, &structured, &c, &d) || !has_all(basic, bit_OSXSAVE))
        return 0;
    __asm__ volatile("xgetbv" : "=a"(saved_state), "=d"(d) : "c"(0));
    /* Everything that -march=x86-64-v3 and -v4 let the compiler emit. */
    if (!has_all(basic, bit_AVX | bit_FMA | bit_F16C | bit_MOVBE | bit_POPCNT | bit_SSE4_2) ||
        !has_all(structured, bit_AVX2 | bit_BMI | bit_BMI2) || !has_all(extended, bit_LZCNT) ||
        !has_all(saved_state, 0x06))
        return 0;
    unsigned avx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL;
    return has_all(structured, avx512) && has_all(saved_state, 0xe6) ? 2 : 1;
}
#else
static inline int widest_tier(void) { return 0; }
#endif
