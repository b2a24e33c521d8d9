/* Element types. */
#pragma once

#include "base/portable.h"

#include <headrace/headrace.h>

/* 0 for a value that is not a type. */
HR_INLINE int hr_dtype_size(hr_dtype dtype) {
    switch (dtype) {
    case HR_UINT8:
    case HR_INT8:
    case HR_BOOL:
        return 1;
    case HR_UINT16:
    case HR_INT16:
    case HR_FLOAT16:
    case HR_BFLOAT16:
        return 2;
    case HR_UINT32:
    case HR_INT32:
    case HR_FLOAT32:
        return 4;
    case HR_UINT64:
    case HR_INT64:
    case HR_FLOAT64:
        return 8;
    }
    return 0;
}

HR_INLINE bool hr_dtype_is_signed_integer(hr_dtype dtype) {
    return dtype >= HR_INT8 && dtype <= HR_INT64;
}

HR_INLINE bool hr_dtype_is_float(hr_dtype dtype) {
    return dtype == HR_FLOAT16 || dtype == HR_BFLOAT16 || dtype == HR_FLOAT32 ||
           dtype == HR_FLOAT64;
}

/* The value of white: an integer type's largest, or 1. */
HR_INLINE double hr_dtype_white(hr_dtype dtype) {
    if (hr_dtype_is_float(dtype) || dtype == HR_BOOL)
        return 1;
    return ldexp(1.0, 8 * hr_dtype_size(dtype) - hr_dtype_is_signed_integer(dtype)) - 1;
}
