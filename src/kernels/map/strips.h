/* Moving the strips of a span between tensors and a kernel's arrays. */
#pragma once

#include "kernels/convert.h"
#include "kernels/map/strip_functions.h"
#include "kernels/spans.h"

HR_CALLED float hr_load_any(const void *data, size_t index, hr_dtype dtype) {
    return hr_load_float(data, index, dtype);
}

HR_CALLED void hr_store_any(void *data, size_t index, hr_dtype dtype, float value) {
    hr_store_float(data, index, dtype, value);
}

HR_CALLED void hr_convert_any(void *to, size_t to_index, hr_dtype to_type, const void *from,
                              size_t from_index, hr_dtype from_type) {
    hr_convert_element(to, to_index, to_type, from, from_index, from_type);
}

/* Like hr_load_float, with only the usual types inline. */
HR_INLINE float hr_load_value(const void *data, size_t index, hr_dtype dtype) {
    return dtype == HR_UINT8     ? hr_float_of_byte(((const uint8_t *)data)[index])
           : dtype == HR_FLOAT32 ? ((const float *)data)[index]
                                 : hr_load_any(data, index, dtype);
}

HR_INLINE void hr_store_value(void *data, size_t index, hr_dtype dtype, float value) {
    if (dtype == HR_UINT8)
        ((uint8_t *)data)[index] = hr_round_to_byte(value);
    else if (dtype == HR_FLOAT32)
        ((float *)data)[index] = value;
    else
        hr_store_any(data, index, dtype, value);
}

/* Place i of the strip is element `first` + i. */
HR_INLINE void hr_load_strip(float *__restrict__ values, hr_row_span span, int length,
                             const void *data, size_t first, hr_dtype dtype) {
    if (dtype == HR_UINT8) {
#ifndef __CUDACC__
        if (length >= HR_LEAST_DISPATCHED_STRIP) {
            hr_strip_dispatch.bytes_to_floats(values, (const uint8_t *)data + first, length);
            return;
        }
#endif
        HR_WHOLE_STRIP_FOR (item, i, span, length)
            values[item] = hr_float_of_byte(((const uint8_t *)data + first)[i]);
    } else if (dtype == HR_FLOAT32) {
        HR_WHOLE_STRIP_FOR (item, i, span, length)
            values[item] = ((const float *)data + first)[i];
    } else {
        HR_STRIP_FOR (item, i, span, 0, length)
            values[item] = hr_load_any(data, first + i, dtype);
    }
}

HR_INLINE void hr_store_strip(const float *__restrict__ values, hr_row_span span, int length,
                              void *data, size_t first, hr_dtype dtype) {
    if (dtype == HR_UINT8) {
#ifndef __CUDACC__
        if (length >= HR_LEAST_DISPATCHED_STRIP) {
            hr_strip_dispatch.floats_to_bytes((uint8_t *)data + first, values, length);
            return;
        }
#endif
        HR_STRIP_FOR (item, i, span, 0, length)
            ((uint8_t *)data + first)[i] = hr_round_to_byte(values[item]);
    } else if (dtype == HR_FLOAT32) {
        HR_STRIP_FOR (item, i, span, 0, length)
            ((float *)data + first)[i] = values[item];
    } else {
        HR_STRIP_FOR (item, i, span, 0, length)
            hr_store_any(data, first + i, dtype, values[item]);
    }
}

/* Uses aligned 16-bit stores wherever the address allows. */
HR_INLINE void hr_store_six_bytes(uint8_t *to, const uint32_t *bytes) {
    if ((uintptr_t)to % 2) {
        to[0] = (uint8_t)bytes[0];
        to[5] = (uint8_t)bytes[5];
        for (int k = 1; k < 5; k += 2)
            *(uint16_t *)(to + k) = (uint16_t)(bytes[k] | bytes[k + 1] << 8);
    } else {
        for (int k = 0; k < 6; k += 2)
            *(uint16_t *)(to + k) = (uint16_t)(bytes[k] | bytes[k + 1] << 8);
    }
}

/* Stores the `count` units of place `i`, unless that is past the strip. Call it in
 * HR_WHOLE_STRIP_FOR, with constants: 3 units of any size, or 6 bytes. The threads of a warp first
 * exchange their units so that they store to consecutive addresses, since a store with gaps costs
 * the GPU as much as a full one. */
HR_INLINE void hr_store_place(const uint32_t *units, int count, int size, hr_row_span span,
                              hr_place i, int length, void *to) {
#ifdef __CUDACC__
    __shared__ uint32_t traded[HR_SPAN_THREADS / HR_WARP_SIZE][3 * HR_WARP_SIZE];
    if (count == 6 && size == 1) {
        if (i < length)
            hr_store_six_bytes((uint8_t *)to + 6 * i, units);
        return;
    }
    if (span.threads > 1) {
        uint32_t *own = traded[threadIdx.x / HR_WARP_SIZE];
        int first = (i - span.thread) * count;
        if (first >= length * count)
            return;
        for (int k = 0; k < count; k++)
            own[span.thread * count + k] = units[k];
        __syncwarp();
        for (int k = 0, at = span.thread; k < count; k++, at += HR_WARP_SIZE)
            if (first + at < length * count)
                hr_store_wrapped(to, (uint32_t)(first + at), size, own[at]);
        __syncwarp();
        return;
    }
    if (i >= length)
        return;
#endif
    for (int k = 0; k < count; k++)
        hr_store_wrapped(to, i * count + k, size, units[k]);
}

/* A place has `group` pixels, which is a constant. Channel c of its pixel k is
 * `levels`[(c * HR_STRIP_ITEMS + item) * group + k]. */
HR_INLINE void hr_load_rgb_strip(int *__restrict__ levels, hr_row_span span, int length,
                                 const uint8_t *pixels, int group) {
#ifndef __CUDACC__
    if (length >= HR_LEAST_DISPATCHED_STRIP) {
        hr_strip_dispatch.split_rgb(levels, (size_t)group * HR_STRIP_ITEMS, pixels, length * group);
        return;
    }
#endif
    HR_WHOLE_STRIP_FOR (item, i, span, length)
        for (int k = 0; k < 3 * group; k++)
            levels[((hr_place)(k % 3) * HR_STRIP_ITEMS + item) * group + k / 3] =
                pixels[3 * i * group + k];
}

/* Saturates. */
HR_INLINE void hr_store_rgb_strip(const int *__restrict__ levels, hr_row_span span, int length,
                                  uint8_t *pixels, int group) {
#ifndef __CUDACC__
    if (length >= HR_LEAST_DISPATCHED_STRIP) {
        hr_strip_dispatch.merge_rgb(pixels, levels, (size_t)group * HR_STRIP_ITEMS, length * group);
        return;
    }
#endif
    HR_WHOLE_STRIP_FOR (item, i, span, length) {
        uint32_t units[6];
        for (int k = 0; k < 3 * group; k++)
            units[k] = (uint32_t)hr_clamp(
                levels[((hr_place)(k % 3) * HR_STRIP_ITEMS + item) * group + k / 3], 0, 255);
        hr_store_place(units, 3 * group, 1, span, i, length, pixels);
    }
}

/* Copies `count` units of 1 or 4 bytes that lie `stride` apart. All loads are issued before the
 * stores, so that their latencies overlap. */
HR_INLINE void hr_copy_units(hr_row_span span, void *to, const void *from, int count, int stride,
                             int size) {
    HR_EACH_STRIP (first, length, span, 0, count) {
        uint32_t units[HR_STRIP_ITEMS];
        HR_STRIP_FOR (item, i, span, 0, length)
            units[item] = size == 1 ? ((const uint8_t *)from)[(first + i) * stride]
                                    : ((const uint32_t *)from)[(first + i) * stride];
        HR_STRIP_FOR (item, i, span, 0, length)
            hr_store_wrapped(to, first + i, size, units[item]);
    }
}

/* `bytes` is at most the size of one span's elements. */
HR_INLINE void hr_copy_bytes(hr_row_span span, void *to, const void *from, size_t bytes) {
#ifdef __CUDACC__
    if (((uintptr_t)to | (uintptr_t)from | bytes) % 4 == 0)
        hr_copy_units(span, to, from, (int)bytes / 4, 1, 4);
    else
        hr_copy_units(span, to, from, (int)bytes, 1, 1);
#else
    memcpy(to, from, bytes);
#endif
}
