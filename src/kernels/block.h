/* What the threads of a block do together, and the few intrinsics that kernels use. */
#pragma once

#include "kernels/kernel.h"

typedef struct hr_scan_space {
    uint32_t warp_totals[32];
} hr_scan_space;

#ifdef __CUDACC__
/* Gives every thread of a warp the sum of their values. */
HR_INLINE uint32_t hr_warp_sum(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(~0u, value);
#else
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(~0u, value, distance);
    return value;
#endif
}
#endif

/* Replaces each value with the sum of those before it, and returns the total. Every thread calls
 * it; it has a barrier at each end. */
HR_INLINE uint32_t hr_block_scan(uint32_t *values, uint32_t count, hr_scan_space *space) {
    uint32_t total = 0;
#ifdef __CUDACC__
    uint32_t in_warp = threadIdx.x % 32, warp = threadIdx.x / 32;
    __syncthreads();
    for (uint32_t first = 0; first < count; first += blockDim.x) {
        uint32_t index = first + threadIdx.x;
        uint32_t value = index < count ? values[index] : 0, sum = value;
        for (uint32_t distance = 1; distance < 32; distance *= 2) {
            uint32_t lower = __shfl_up_sync(~0u, sum, distance);
            sum += in_warp >= distance ? lower : 0;
        }
        if (in_warp == 31)
            space->warp_totals[warp] = sum;
        __syncthreads();
        uint32_t warp_total = in_warp < blockDim.x / 32 ? space->warp_totals[in_warp] : 0;
        uint32_t before = hr_warp_sum(in_warp < warp ? warp_total : 0);
        if (index < count)
            values[index] = total + before + sum - value;
        total += hr_warp_sum(warp_total);
        __syncthreads();
    }
#else
    for (uint32_t i = 0; i < count; i++) {
        uint32_t value = values[i];
        values[i] = total;
        total += value;
    }
#endif
    return total;
}

/* Returns the old value. */
HR_INLINE uint32_t hr_atomic_add(uint32_t *target, uint32_t value) {
#ifdef __CUDACC__
    return atomicAdd(target, value);
#else
    *target += value;
    return *target - value;
#endif
}

/* The same for a call that every thread of a warp makes, which then takes one atomic operation. */
HR_INLINE void hr_warp_add(uint32_t *target, uint32_t value) {
#ifdef __CUDACC__
    value = hr_warp_sum(value);
    if (threadIdx.x % HR_WARP_SIZE)
        return;
#endif
    hr_atomic_add(target, value);
}

HR_INLINE void hr_atomic_min(uint32_t *target, uint32_t value) {
#ifdef __CUDACC__
    atomicMin(target, value);
#else
    *target = value < *target ? value : *target;
#endif
}

HR_INLINE void hr_atomic_or(uint32_t *target, uint32_t bits) {
#ifdef __CUDACC__
    atomicOr(target, bits);
#else
    *target |= bits;
#endif
}

HR_INLINE uint32_t hr_count_bits(uint32_t bits) {
#ifdef __CUDACC__
    return __popc(bits);
#else
    return (uint32_t)__builtin_popcount(bits);
#endif
}

/* `bits` is not zero. */
HR_INLINE uint32_t hr_lowest_bit(uint32_t bits) {
#ifdef __CUDACC__
    return __ffs(bits) - 1;
#else
    return (uint32_t)__builtin_ctz(bits);
#endif
}

HR_INLINE uint32_t hr_count_bits_64(uint64_t bits) {
#ifdef __CUDACC__
    return __popcll(bits);
#else
    return (uint32_t)__builtin_popcountll(bits);
#endif
}

/* `bits` is not zero. */
HR_INLINE uint32_t hr_lowest_bit_64(uint64_t bits) {
#ifdef __CUDACC__
    return __ffsll((long long)bits) - 1;
#else
    return (uint32_t)__builtin_ctzll(bits);
#endif
}

/* The top 32 bits of high:low, shifted left by `shift` modulo 32. */
HR_INLINE uint32_t hr_funnel_left(uint32_t high, uint32_t low, uint32_t shift) {
#ifdef __CUDACC__
    return __funnelshift_l(low, high, shift);
#else
    return (uint32_t)(((uint64_t)high << 32 | low) << (shift & 31) >> 32);
#endif
}

/* The low 32 bits of high:low, shifted right by `shift` modulo 32. */
HR_INLINE uint32_t hr_funnel_right(uint32_t high, uint32_t low, uint32_t shift) {
#ifdef __CUDACC__
    return __funnelshift_r(low, high, shift);
#else
    return (uint32_t)(((uint64_t)high << 32 | low) >> (shift & 31));
#endif
}

HR_INLINE uint32_t hr_reverse_bits(uint32_t bits) {
#ifdef __CUDACC__
    return __brev(bits);
#else
    bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
    bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
    return __builtin_bswap32((bits & 0x0F0F0F0F) << 4 | (bits >> 4 & 0x0F0F0F0F));
#endif
}

/* A place in shared memory. On the GPU it has half a pointer's size, and a load uses it as it is.
 */
#ifdef __CUDACC__
typedef uint32_t hr_shared_address;
#else
typedef const char *hr_shared_address;
#endif

HR_INLINE hr_shared_address hr_shared_address_of(const void *pointer) {
#ifdef __CUDACC__
    return (uint32_t)__cvta_generic_to_shared(pointer);
#else
    return pointer;
#endif
}

HR_INLINE const void *hr_shared_pointer(hr_shared_address address) {
#ifdef __CUDACC__
    return __cvta_shared_to_generic(address);
#else
    return address;
#endif
}

/* Loads from global memory that this launch does not write. */
HR_INLINE uint32_t hr_load_word(const uint32_t *word) {
#ifdef __CUDACC__
    return __ldg(word);
#else
    return *word;
#endif
}

/* The eight bytes from `offset` on. It may read four more. */
HR_INLINE uint64_t hr_load_from_words(const uint32_t *words, uint32_t offset) {
#ifdef __CUDACC__
    words += offset / 4;
    uint32_t middle = __ldg(words + 1), shift = 8 * offset;
    return (uint64_t)__funnelshift_r(middle, __ldg(words + 2), shift) << 32 |
           __funnelshift_r(__ldg(words), middle, shift);
#else
    uint64_t eight;
    memcpy(&eight, (const char *)words + offset, sizeof eight);
    return eight;
#endif
}

/* Loads eight bytes from any address in a pooled block. It may read three bytes before them, and
 * four after. */
HR_INLINE uint64_t hr_load_unaligned(const uint8_t *bytes) {
    uint32_t misalignment = (uint32_t)(uintptr_t)bytes % 4;
    return hr_load_from_words((const uint32_t *)(bytes - misalignment), misalignment);
}

/* Adds each byte of `first` times the low int16 of `weights`, and of `second` times the high. */
HR_INLINE void hr_add_weighted_bytes(int sums[4], uint32_t weights, uint32_t first,
                                     uint32_t second) {
#ifdef __CUDACC__
    HR_UNROLL
    for (int i = 0; i < 4; i += 2) {
        uint32_t pairs = __byte_perm(first, second, i ? 0x7362 : 0x5140);
        asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sums[i]) : "r"(weights), "r"(pairs));
        asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sums[i + 1]) : "r"(weights), "r"(pairs));
    }
#else
    for (int i = 0; i < 4; i++)
        sums[i] += (int16_t)weights * (int)(first >> 8 * i & 255) +
                   (int16_t)(weights >> 16) * (int)(second >> 8 * i & 255);
#endif
}

/* Bytes 1 and 2 of `low`, and above them those of `high`. */
HR_INLINE uint32_t hr_pack_middle_bytes(uint32_t low, uint32_t high) {
#ifdef __CUDACC__
    return __byte_perm(low, high, 0x6521);
#else
    return (low >> 8 & 0xFFFF) | high >> 8 << 16;
#endif
}

/* Four bytes in a word, the first lowest, each saturated. */
HR_INLINE uint32_t hr_pack_bytes(const int values[4]) {
    uint32_t word = 0;
#ifdef __CUDACC__
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;" : "+r"(word) : "r"(values[3]), "r"(values[2]));
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;" : "+r"(word) : "r"(values[1]), "r"(values[0]));
#else
    for (int i = 0; i < 4; i++)
        word |= (uint32_t)hr_clamp_to_byte(values[i]) << 8 * i;
#endif
    return word;
}

typedef struct __attribute__((aligned(16))) hr_quad {
    uint32_t words[4];
} hr_quad;

/* Both addresses and the size are multiples of 16 bytes. The caller adds the barrier. */
HR_INLINE void hr_block_copy(void *to, const void *from, size_t bytes) {
    HR_PARALLEL_FOR (i, bytes / sizeof(hr_quad))
        ((hr_quad *)to)[i] = ((const hr_quad *)from)[i];
}
