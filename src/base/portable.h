/* The subset common to C and CUDA. Code that includes only this and its like builds as either. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define HR_INLINE static __device__ __forceinline__
#define HR_CALLED static __device__ __noinline__ /* for what is long or seldom needed */
#define HR_TABLE static __device__ const
#define HR_UNROLL _Pragma("unroll")
#define HR_UNROLL_BY_8 _Pragma("unroll 8")
#define HR_UNROLL_WHOLLY _Pragma("unroll") /* on the CPU too */
#define HR_ROLLED _Pragma("unroll 1")      /* for a loop of a few rounds */
#else
#define HR_INLINE static inline __attribute__((unused))
#define HR_CALLED static __attribute__((unused, noinline))
#define HR_TABLE static const
#define HR_UNROLL
#define HR_ROLLED
#define HR_UNROLL_BY_8 _Pragma("GCC unroll 8")
#define HR_UNROLL_WHOLLY _Pragma("GCC unroll 32")
#endif

#define HR_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

HR_INLINE int hr_min(int a, int b) {
    return a < b ? a : b;
}

HR_INLINE int hr_max(int a, int b) {
    return a > b ? a : b;
}

HR_INLINE int hr_clamp(int value, int low, int high) {
    return hr_min(hr_max(value, low), high);
}

HR_INLINE int hr_clamp_to_byte(int value) {
#if __CUDA_ARCH__ >= 900
    return __vimin_s32_relu(value, 255);
#else
    return hr_clamp(value, 0, 255);
#endif
}

HR_INLINE uint32_t hr_divide_up(uint32_t value, uint32_t divisor) {
    return (value + divisor - 1) / divisor;
}

/* `alignment` is a power of two. */
HR_INLINE size_t hr_align(size_t value, size_t alignment) {
    return (value + alignment - 1) & ~(alignment - 1);
}

/* Columns [left, right) of rows [top, bottom). */
typedef struct hr_rect {
    int top, left, bottom, right;
} hr_rect;
