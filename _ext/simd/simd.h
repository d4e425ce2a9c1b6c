/* One vector type, as wide as the compiler's target and with elements of REAL_BITS.
 * simd.pxd says what each function does. */
#ifndef LOWDIM_SIMD_H
#define LOWDIM_SIMD_H
#include <float.h>
#include <string.h>

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#define X86(name) _mm512_##name
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define X86(name) _mm256_##name
#elif defined(__SSE2__)
#define VECTOR_BYTES 16
#define X86(name) _mm_##name
#else
#define VECTOR_BYTES 16
#endif

#if defined(X86)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#if REAL_BITS == 32
typedef float real;
typedef int lane_int;
#define MANTISSA_BITS 23
#define EXPONENT_BIAS 127
#define REAL_EPS FLT_EPSILON
#define REAL_TINY FLT_MIN
#define X86_REAL(name) X86(name##_ps)
#define NEON_REAL(name) name##_f32
#else
typedef double real;
typedef long long lane_int;
#define MANTISSA_BITS 52
#define EXPONENT_BIAS 1023
#define REAL_EPS DBL_EPSILON
#define REAL_TINY DBL_MIN
#define X86_REAL(name) X86(name##_pd)
#define NEON_REAL(name) name##_f64
#endif

#define LANES (VECTOR_BYTES * 8 / REAL_BITS)
/* A register tile of TILE_ROWS x TILE_VECS sums leaves room for its operands in 32 or 16 registers. */
#define TILE_ROWS (VECTOR_BYTES == 64 ? 8 : 4)
#if defined(__aarch64__)
#define TILE_VECS 6
#else
#define TILE_VECS (VECTOR_BYTES == 64 ? 3 : 2)
#endif
_Static_assert(TILE_VECS * LANES % TILE_ROWS == 0, "whole tiles must cover a square");

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define SIMD static ALWAYS_INLINE
/* Hot loops pass constants to their inline functions and rely on the branches folding away. */
#undef CYTHON_INLINE
#define CYTHON_INLINE ALWAYS_INLINE

typedef real vec __attribute__((vector_size(VECTOR_BYTES)));
typedef lane_int ivec __attribute__((vector_size(VECTOR_BYTES)));
typedef float float_lanes __attribute__((vector_size(LANES * sizeof(float))));
typedef double double_lanes __attribute__((vector_size(LANES * sizeof(double))));

#define EACH_2(f, i) f(i), f(i + 1)
#define EACH_4(f, i) EACH_2(f, i), EACH_2(f, i + 2)
#define EACH_8(f, i) EACH_4(f, i), EACH_4(f, i + 4)
#if LANES == 16
#define EACH_LANE(f) EACH_8(f, 0), EACH_8(f, 8)
#elif LANES == 8
#define EACH_LANE(f) EACH_8(f, 0)
#elif LANES == 4
#define EACH_LANE(f) EACH_4(f, 0)
#else
#define EACH_LANE(f) EACH_2(f, 0)
#endif

#if defined(__clang__)
#define SHUFFLE(a, b, pick) __builtin_shufflevector(a, b, EACH_LANE(pick))
#else
#define SHUFFLE(a, b, pick) __builtin_shuffle(a, b, (ivec){EACH_LANE(pick)})
#endif

/* Memory */

#define JUST_X(i) x
SIMD vec splat(real x) { return (vec){EACH_LANE(JUST_X)}; }
SIMD vec splat_int(lane_int x) { return (vec)(x - (ivec){0}); }
/* Not memcpy, which GCC routes through the stack for AVX2. */
typedef vec vec_anywhere __attribute__((aligned(sizeof(real)), may_alias));
SIMD vec load(const real *p) { return *(const vec_anywhere *)p; }
SIMD void store(real *p, vec v) { *(vec_anywhere *)p = v; }

SIMD vec load_float(const float *p) {
#if defined(__AVX512F__) && REAL_BITS == 64 /* GCC would convert the two halves apart. */
    return _mm512_cvtps_pd(_mm256_loadu_ps(p));
#elif defined(__AVX2__) && REAL_BITS == 64
    return _mm256_cvtps_pd(_mm_loadu_ps(p));
#else
    float_lanes v; memcpy(&v, p, sizeof v); return __builtin_convertvector(v, vec);
#endif
}

SIMD vec load_part(const real *p, long count) {
    if (count >= LANES) return load(p);
#if defined(__AVX512F__)
    return X86_REAL(maskz_loadu)((1u << count) - 1, p);
#elif defined(__AVX2__)
    return X86_REAL(maskload)(p, (__m256i)((ivec){EACH_LANE()} < (lane_int)count));
#else
    vec v = {0};
    for (int i = 0; i < LANES; i++) if (i < count) v[i] = p[i];
    return v;
#endif
}

SIMD void store_part(real *p, vec v, long count) {
    if (count >= LANES) { store(p, v); return; }
#if defined(__AVX512F__)
    X86_REAL(mask_storeu)(p, (1u << count) - 1, v);
#else
    for (int i = 0; i < LANES; i++) if (i < count) p[i] = v[i];
#endif
}

#if defined(X86)
SIMD void stream(real *p, vec v) { X86_REAL(stream)(p, v); }
SIMD void end_streams(void) { _mm_sfence(); }
#else
SIMD void stream(real *p, vec v) { store(p, v); }
SIMD void end_streams(void) {}
#endif

/* Comparisons */

SIMD vec blend(ivec first, vec a, vec b) { return (vec)((first & (ivec)a) | (~first & (ivec)b)); }

SIMD vec where_less(vec a, vec b, vec yes, vec no) {
#if defined(__AVX512F__) && REAL_BITS == 32
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), no, yes);
#elif defined(__AVX512F__)
    return _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, b, _CMP_LT_OQ), no, yes);
#elif defined(__AVX2__)
    return X86_REAL(blendv)(no, yes, (vec)(a < b));
#else
    return blend((ivec)(a < b), yes, no);
#endif
}

#if defined(__AVX512F__) && REAL_BITS == 32
#define LANE_BITS(a, op, b, predicate) _mm512_cmp_ps_mask(a, b, predicate)
#elif defined(__AVX512F__)
#define LANE_BITS(a, op, b, predicate) _mm512_cmp_pd_mask(a, b, predicate)
#elif defined(X86)
#define LANE_BITS(a, op, b, predicate) X86_REAL(movemask)((vec)(a op b))
#else
#define BIT_OF(i) 1 << (i)
SIMD unsigned lane_bits(ivec set) {
    lane_int bits = 0;
    set &= (ivec){EACH_LANE(BIT_OF)};
    for (int i = 0; i < LANES; i++) bits += set[i];
    return (unsigned)bits;
}
#define LANE_BITS(a, op, b, predicate) lane_bits((ivec)(a op b))
#endif
SIMD unsigned less(vec a, vec b) { return LANE_BITS(a, <, b, _CMP_LT_OQ); }
SIMD unsigned less_equal(vec a, vec b) { return LANE_BITS(a, <=, b, _CMP_LE_OQ); }

/* Arithmetic */

#if defined(X86)
SIMD vec minimum(vec a, vec b) { return X86_REAL(min)(a, b); }
SIMD vec maximum(vec a, vec b) { return X86_REAL(max)(a, b); }
SIMD vec square_root(vec a) { return X86_REAL(sqrt)(a); }
#else
SIMD vec minimum(vec a, vec b) { return where_less(a, b, a, b); }
SIMD vec maximum(vec a, vec b) { return where_less(b, a, a, b); }
#if defined(__aarch64__)
SIMD vec square_root(vec a) { return NEON_REAL(vsqrtq)(a); }
#else
SIMD vec square_root(vec a) {
    for (int i = 0; i < LANES; i++) a[i] = (real)__builtin_sqrt((double)a[i]);
    return a;
}
#endif
#endif

SIMD vec absolute(vec a) { return (vec)((ivec)a & ~(ivec)splat((real)-0.0)); }
SIMD vec with_sign(vec size, vec sign) { return blend((ivec)splat((real)-0.0), sign, size); }

/* Adding this to a small number leaves the nearest integer in the low bits of the mantissa. */
#define ROUNDER ((real)(3LL << (MANTISSA_BITS - 1)))
SIMD vec nearest_integer(vec a) { return (a + ROUNDER) - ROUNDER; }
SIMD vec power_of_two(vec n) {
    return (vec)(((ivec)(n + ROUNDER) - (ivec)splat(ROUNDER) + EXPONENT_BIAS) << MANTISSA_BITS);
}
SIMD vec exponent_of(vec a) {
    return (vec)(((ivec)a >> MANTISSA_BITS) - EXPONENT_BIAS + (ivec)splat(ROUNDER)) - ROUNDER;
}
SIMD vec mantissa_of(vec a) {
    return blend((ivec)splat_int(((lane_int)1 << MANTISSA_BITS) - 1), a, splat(1));
}

/* Lanes that hold integers */

SIMD vec from_integers(vec a) { return __builtin_convertvector((ivec)a, vec); }

SIMD vec add_pair_products(vec sum, vec a, vec b) {
#if defined(__AVX2__) /* Given intrinsics, GCC does a tile's products first and spills its sums. */
    vec products;
    __asm__("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+v"(sum), "=&v"(products) : "v"(a), "v"(b));
    return sum;
#elif defined(X86)
    typedef __typeof__(X86(set1_epi32)(0)) integers;
    return (vec)X86(add_epi32)((integers)sum, X86(madd_epi16)((integers)a, (integers)b));
#else
    typedef int words __attribute__((vector_size(VECTOR_BYTES)));
    typedef unsigned bits __attribute__((vector_size(VECTOR_BYTES)));
    words low = ((words)((bits)a << 16) >> 16) * ((words)((bits)b << 16) >> 16);
    return (vec)((words)sum + low + ((words)a >> 16) * ((words)b >> 16));
#endif
}

/* Across lanes */

#define SWAP_1(i) ((i) ^ 1) % LANES
#define SWAP_2(i) ((i) ^ 2) % LANES
#define SWAP_4(i) ((i) ^ 4) % LANES
#define SWAP_8(i) ((i) ^ 8) % LANES
SIMD real total(vec a) {
    if (LANES > 8) a += SHUFFLE(a, a, SWAP_8);
    if (LANES > 4) a += SHUFFLE(a, a, SWAP_4);
    if (LANES > 2) a += SHUFFLE(a, a, SWAP_2);
    return a[0] + a[1];
}

SIMD real largest(vec a) {
    if (LANES > 8) a = maximum(a, SHUFFLE(a, a, SWAP_8));
    if (LANES > 4) a = maximum(a, SHUFFLE(a, a, SWAP_4));
    if (LANES > 2) a = maximum(a, SHUFFLE(a, a, SWAP_2));
    return maximum(a, SHUFFLE(a, a, SWAP_1))[0];
}

#define EVEN_LANES(i) 2 * (i)
#define ODD_LANES(i) 2 * (i) + 1
SIMD vec total_of_each(vec *rows) {
    _Pragma("GCC unroll 4") for (int round = 1; round <= __builtin_ctz(LANES); round++) {
        _Pragma("GCC unroll 8") for (int i = 0; i < LANES >> round; i++) {
            vec a = rows[2 * i], b = rows[2 * i + 1];
            rows[i] = SHUFFLE(a, b, EVEN_LANES) + SHUFFLE(a, b, ODD_LANES);
        }
    }
    return rows[0];
}

SIMD real lane(vec a, int i) { return a[i]; }

#define SHIFTED(i) (i) + LANES - 1
SIMD vec shift_in(vec before, vec a) { return SHUFFLE(before, a, SHIFTED); }

#define ZIP_LOW(i) (i) / 2 + (i) % 2 * LANES
#define ZIP_HIGH(i) ZIP_LOW(i) + LANES / 2
SIMD void transpose(vec *rows) {
    _Pragma("GCC unroll 4") for (int round = 0; round < __builtin_ctz(LANES); round++) {
        vec zipped[LANES];
        _Pragma("GCC unroll 8") for (int i = 0; i < LANES / 2; i++) {
            zipped[2 * i] = SHUFFLE(rows[i], rows[i + LANES / 2], ZIP_LOW);
            zipped[2 * i + 1] = SHUFFLE(rows[i], rows[i + LANES / 2], ZIP_HIGH);
        }
        _Pragma("GCC unroll 16") for (int i = 0; i < LANES; i++) rows[i] = zipped[i];
    }
}

#endif
