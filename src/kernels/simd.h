/* The vector type, the few operations that C's operators lack, and the processor's modes.
 * LANES comes from the build, once for each CPU level. */
#ifndef IALCORE_SIMD_H
#define IALCORE_SIMD_H

#if defined(__x86_64__)
#include <immintrin.h>
#define RUNS_AVX2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#define RUNS_AVX512 (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
static inline unsigned flush_subnormals(void) {
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | 0x8040);
    return mode;
}
static inline void restore_mode(unsigned mode) { _mm_setcsr(mode); }
#else
#define RUNS_AVX2 0
#define RUNS_AVX512 0
static inline unsigned flush_subnormals(void) { return 0; }
static inline void restore_mode(unsigned mode) { (void)mode; }
#endif

#ifdef LANES
typedef float vec __attribute__((vector_size(4 * LANES), may_alias));
typedef int ivec __attribute__((vector_size(4 * LANES), may_alias));
#define INLINE static inline __attribute__((always_inline))
#define VEC INLINE vec

#if LANES == 4
#define EVEN 0, 2, 4, 6
#define ODD 1, 3, 5, 7
#elif LANES == 8
#define EVEN 0, 2, 4, 6, 8, 10, 12, 14
#define ODD 1, 3, 5, 7, 9, 11, 13, 15
#else
#define EVEN 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
#define ODD 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31
#endif
#ifdef __clang__
#define SHUFFLE(a, b, lanes) __builtin_shufflevector(a, b, lanes)
#else
#define SHUFFLE(a, b, lanes) __builtin_shuffle(a, b, (ivec){lanes})
#endif

#if LANES == 16 && defined(__AVX512DQ__)
#define X86(op) _mm512_##op##_ps
#elif LANES == 8 && defined(__AVX2__)
#define X86(op) _mm256_##op##_ps
#elif LANES == 4 && defined(__x86_64__)
#define X86(op) _mm_##op##_ps
#endif

/* Hides how an address was made, or the compiler gives each constant offset from it a register. */
INLINE const float *opaque(const float *p) {
    __asm__("" : "+r"(p));
    return p;
}
VEC splat(float x) { return x - (vec){0}; }
VEC evens(vec a, vec b) { return SHUFFLE(a, b, EVEN); }
VEC odds(vec a, vec b) { return SHUFFLE(a, b, ODD); }
INLINE float first_lane(vec a) { return a[0]; }
VEC if_positive(vec test, vec a, vec b) {
    ivec mask = test > 0;
    return (vec)((mask & (ivec)a) | (~mask & (ivec)b));
}

/* table[place] in each lane, for whole places within a table of 2 * LANES * k floats. */
VEC look_up(const float *table, int size, vec place) {
    ivec at = __builtin_convertvector(place, ivec);
    vec found = {0};
#if LANES >= 8 && !defined(__clang__) /* permuting registers is faster than a gather */
    for (int first = 0; first < size; first += 2 * LANES) {
        const vec *pair = (const vec *)(table + first);
        ivec some = (ivec)__builtin_shuffle(pair[0], pair[1], at), here = at >= first;
        if (first) some = (here & some) | (~here & (ivec)found);
        found = (vec)some;
    }
#else
    for (int i = 0; i < LANES; i++) found[i] = table[at[i]];
#endif
    return found;
}
VEC whole(vec a) { return __builtin_convertvector(__builtin_convertvector(a, ivec), vec); }
INLINE void add_eight(float *to, const float *from) {
    typedef float eight __attribute__((vector_size(32), may_alias));
    *(eight *)to += *(const eight *)from;
}

/* vmin and vmax pass on a NaN in b, so that divergence reaches the loss. */
#ifdef X86
VEC vmin(vec a, vec b) { return X86(min)(a, b); }
VEC vmax(vec a, vec b) { return X86(max)(a, b); }
VEC vsqrt(vec a) { return X86(sqrt)(a); }
#else
VEC vmin(vec a, vec b) { return if_positive(b - a, a, b); }
VEC vmax(vec a, vec b) { return if_positive(a - b, a, b); }
VEC vsqrt(vec a) {
    for (int i = 0; i < LANES; i++) a[i] = __builtin_sqrtf(a[i]);
    return a;
}
#endif

/* in_range(t) is a safe exponent; nearest(t) rounds one; scale_by(p, t) = p * 2^nearest(t). */
#if LANES == 16 && defined(__AVX512DQ__)
VEC in_range(vec t) { return t; }
VEC nearest(vec t) { return _mm512_roundscale_ps(t, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }
VEC scale_by(vec p, vec t) { return _mm512_scalef_ps(p, nearest(t)); }
#else
#define ROUNDER 12583039.0f /* 1.5 * 2^23 rounds to a whole number; 127 more is the exponent's bias */
VEC in_range(vec t) { return vmin(splat(124), vmax(splat(-124), t)); }
VEC nearest(vec t) { return (t + ROUNDER) - ROUNDER; }
VEC scale_by(vec p, vec t) { return p * (vec)((ivec)(t + ROUNDER) << 23); }
#endif

/* x = mantissa(x) * 2^exponent(x), with the mantissa between sqrt(1/2) and sqrt(2). */
#define POWER(x) (((ivec)(x) - 0x3f3504f3) >> 23)
VEC exponent(vec x) { return __builtin_convertvector(POWER(x), vec); }
VEC mantissa(vec x) { return (vec)((ivec)x - POWER(x) * (1 << 23)); }
#endif /* LANES */
#endif
