/* Loading and storing elements of any type. Conversion to an integer rounds half away from zero and
 * saturates, and NaN becomes 0. */
#pragma once

#include "tensor/dtype.h"

HR_INLINE uint32_t hr_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

HR_INLINE float hr_float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* On the GPU this sets the float's bits directly, since a conversion takes as long as eight
 * additions. */
HR_INLINE float hr_float_of_byte(uint32_t byte) {
#ifdef __CUDACC__
    return hr_float_from_bits(0x4B000000 | byte) - 8388608.0F;
#else
    return (float)(int)byte;
#endif
}

/* The same, for byte `index` of a word. */
HR_INLINE float hr_float_of_byte_in(uint32_t word, int index) {
#ifdef __CUDACC__
    return hr_float_from_bits(__byte_perm(word, 0x4B000000, 0x7440 | index)) - 8388608.0F;
#else
    return hr_float_of_byte(word >> 8 * index & 255);
#endif
}

/* Ties round away from zero, as DALI's do. */
HR_INLINE uint16_t hr_to_float16(float value) {
    uint32_t sign = hr_float_bits(value) >> 16 & 0x8000, size = hr_float_bits(value) & 0x7FFFFFFF;
#ifdef __CUDACC__
    /* The instruction rounds ties to even. With its lowest bit set, no value is a tie. */
    uint16_t rounded;
    asm("cvt.rn.f16.f32 %0, %1;"
        : "=h"(rounded)
        : "f"(hr_float_from_bits(hr_float_bits(value) | 1)));
    return size < 0x7F800000 ? rounded : (uint16_t)(sign | (size > 0x7F800000 ? 0x7E00 : 0x7C00));
#else
    if (size >= 0x477FF000) /* 65520 and above, or NaN */
        return (uint16_t)(sign | (size > 0x7F800000 ? 0x7E00 : 0x7C00));
    if (size < 0x38800000) /* subnormal: a multiple of 2^-24 */
        return (uint16_t)(sign | (uint32_t)roundf(hr_float_from_bits(size) * 16777216.0F));
    return (uint16_t)(sign | (size - 0x38000000 + 0x1000) >> 13);
#endif
}

HR_INLINE float hr_from_float16(uint16_t half) {
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, size = half & 0x7FFFU;
    if (size < 0x400)
        return hr_float_from_bits(sign | hr_float_bits((float)size * (1.0F / 16777216.0F)));
    return hr_float_from_bits(sign | ((size << 13) + (size >= 0x7C00 ? 0x70000000 : 0x38000000)));
}

/* Ties round to even, as PyTorch's do. */
HR_INLINE uint16_t hr_to_bfloat16(float value) {
    uint32_t bits = hr_float_bits(value);
    if ((bits & 0x7FFFFFFF) > 0x7F800000)
        return 0x7FC0;
    return (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

/* For an integer or bool type. A uint64 above INT64_MAX saturates. */
HR_INLINE int64_t hr_load_integer(const void *data, size_t index, hr_dtype dtype) {
    switch (dtype) {
    case HR_UINT16:
        return ((const uint16_t *)data)[index];
    case HR_UINT32:
        return ((const uint32_t *)data)[index];
    case HR_UINT64:
        return ((const int64_t *)data)[index] < 0 ? INT64_MAX : ((const int64_t *)data)[index];
    case HR_INT8:
        return ((const int8_t *)data)[index];
    case HR_INT16:
        return ((const int16_t *)data)[index];
    case HR_INT32:
        return ((const int32_t *)data)[index];
    case HR_INT64:
        return ((const int64_t *)data)[index];
    default:
        return ((const uint8_t *)data)[index];
    }
}

HR_INLINE float hr_load_float(const void *data, size_t index, hr_dtype dtype) {
    switch (dtype) {
    case HR_UINT8:
        return ((const uint8_t *)data)[index];
    case HR_FLOAT32:
        return ((const float *)data)[index];
    case HR_FLOAT16:
        return hr_from_float16(((const uint16_t *)data)[index]);
    case HR_BFLOAT16:
        return hr_float_from_bits((uint32_t)((const uint16_t *)data)[index] << 16);
    case HR_FLOAT64:
        return (float)((const double *)data)[index];
    case HR_UINT64:
        return (float)((const uint64_t *)data)[index];
    default:
        return (float)hr_load_integer(data, index, dtype);
    }
}

HR_INLINE double hr_load_double(const void *data, size_t index, hr_dtype dtype) {
    if (dtype == HR_FLOAT64)
        return ((const double *)data)[index];
    if (dtype == HR_UINT64)
        return (double)((const uint64_t *)data)[index];
    return hr_dtype_is_float(dtype) ? (double)hr_load_float(data, index, dtype)
                                    : (double)hr_load_integer(data, index, dtype);
}

HR_INLINE int64_t hr_saturate(int64_t value, int64_t low, int64_t high) {
    return value < low ? low : value > high ? high : value;
}

/* For an integer or bool type. */
HR_INLINE void hr_store_integer(void *data, size_t index, hr_dtype dtype, int64_t value) {
    switch (dtype) {
    case HR_UINT8:
        ((uint8_t *)data)[index] = (uint8_t)hr_saturate(value, 0, UINT8_MAX);
        break;
    case HR_UINT16:
        ((uint16_t *)data)[index] = (uint16_t)hr_saturate(value, 0, UINT16_MAX);
        break;
    case HR_UINT32:
        ((uint32_t *)data)[index] = (uint32_t)hr_saturate(value, 0, UINT32_MAX);
        break;
    case HR_UINT64:
        ((uint64_t *)data)[index] = (uint64_t)hr_saturate(value, 0, INT64_MAX);
        break;
    case HR_INT8:
        ((int8_t *)data)[index] = (int8_t)hr_saturate(value, INT8_MIN, INT8_MAX);
        break;
    case HR_INT16:
        ((int16_t *)data)[index] = (int16_t)hr_saturate(value, INT16_MIN, INT16_MAX);
        break;
    case HR_INT32:
        ((int32_t *)data)[index] = (int32_t)hr_saturate(value, INT32_MIN, INT32_MAX);
        break;
    case HR_INT64:
        ((int64_t *)data)[index] = value;
        break;
    default:
        ((uint8_t *)data)[index] = value != 0;
    }
}

/* For an integer or bool type. */
HR_INLINE void hr_store_rounded(void *data, size_t index, hr_dtype dtype, double value) {
    const double two_to_63 = 9223372036854775808.0;
    if (value >= two_to_63 && dtype == HR_UINT64)
        ((uint64_t *)data)[index] = value < 2 * two_to_63 ? (uint64_t)value : UINT64_MAX;
    else if (fabs(value) < two_to_63)
        hr_store_integer(data, index, dtype, (int64_t)round(value));
    else
        hr_store_integer(data, index, dtype, value > 0 ? INT64_MAX : value < 0 ? INT64_MIN : 0);
}

/* Without branches, so that loops vectorise. The bounds fit in an int, and include 0. */
HR_INLINE int hr_round_within(float value, float low, float high) {
    value = value > low ? value : value <= low ? low : 0;
    value = value < high ? value : high;
    return (int)(value + copysignf(0.49999997F, value));
}

HR_INLINE int hr_round_to_level(float value) {
    value = value > 0 ? value : 0;
    return (int)((value < 255 ? value : 255) + 0.49999997F);
}

HR_INLINE uint8_t hr_round_to_byte(float value) {
    return (uint8_t)hr_round_to_level(value);
}

HR_INLINE void hr_store_float(void *data, size_t index, hr_dtype dtype, float value) {
    if (dtype == HR_FLOAT32)
        ((float *)data)[index] = value;
    else if (dtype == HR_UINT8)
        ((uint8_t *)data)[index] = hr_round_to_byte(value);
    else if (dtype == HR_FLOAT16)
        ((uint16_t *)data)[index] = hr_to_float16(value);
    else if (dtype == HR_BFLOAT16)
        ((uint16_t *)data)[index] = hr_to_bfloat16(value);
    else if (dtype == HR_FLOAT64)
        ((double *)data)[index] = value;
    else
        hr_store_rounded(data, index, dtype, value);
}

HR_INLINE void hr_store_double(void *data, size_t index, hr_dtype dtype, double value) {
    if (dtype == HR_FLOAT64)
        ((double *)data)[index] = value;
    else if (hr_dtype_is_float(dtype))
        hr_store_float(data, index, dtype, (float)value);
    else
        hr_store_rounded(data, index, dtype, value);
}

/* Keeps the low `size` bytes. */
HR_INLINE void hr_store_wrapped(void *data, size_t index, int size, uint64_t bits) {
    if (size == 1)
        ((uint8_t *)data)[index] = (uint8_t)bits;
    else if (size == 2)
        ((uint16_t *)data)[index] = (uint16_t)bits;
    else if (size == 4)
        ((uint32_t *)data)[index] = (uint32_t)bits;
    else
        ((uint64_t *)data)[index] = bits;
}

HR_INLINE void hr_copy_element(void *to, size_t to_index, const void *from, size_t from_index,
                               int size) {
    if (size == 1)
        ((uint8_t *)to)[to_index] = ((const uint8_t *)from)[from_index];
    else if (size == 2)
        ((uint16_t *)to)[to_index] = ((const uint16_t *)from)[from_index];
    else if (size == 4)
        ((uint32_t *)to)[to_index] = ((const uint32_t *)from)[from_index];
    else
        ((uint64_t *)to)[to_index] = ((const uint64_t *)from)[from_index];
}

/* Converts through the narrowest type that loses nothing on the way. */
HR_INLINE void hr_convert_element(void *to, size_t to_index, hr_dtype to_type, const void *from,
                                  size_t from_index, hr_dtype from_type) {
    if (to_type == from_type)
        hr_copy_element(to, to_index, from, from_index, hr_dtype_size(to_type));
    else if (!hr_dtype_is_float(from_type) && !hr_dtype_is_float(to_type))
        hr_store_integer(to, to_index, to_type, hr_load_integer(from, from_index, from_type));
    else if (from_type == HR_FLOAT64 || to_type == HR_FLOAT64)
        hr_store_double(to, to_index, to_type, hr_load_double(from, from_index, from_type));
    else
        hr_store_float(to, to_index, to_type, hr_load_float(from, from_index, from_type));
}
