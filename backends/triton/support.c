#include "backend.h"

#include <stdarg.h>
#include <stdio.h>

triton_error *fail(triton_code code, const char *format, ...) {
    char message[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    triton_error *error = TRITONSERVER_ErrorNew(code, message);
    if (!error)
        __builtin_unreachable();
    return error;
}

triton_error *out_of_memory(void) {
    return fail(TRITON_INTERNAL, "out of host memory");
}

triton_error *converted(hr_error *error) {
    if (!error)
        return NULL;
    hr_error_kind kind = hr_error_kind_of(error);
    bool is_ours = kind == HR_ERROR_MEMORY || kind == HR_ERROR_DEVICE;
    triton_error *result =
        fail(is_ours ? TRITON_INTERNAL : TRITON_INVALID_ARGUMENT, "%s", hr_error_message(error));
    hr_error_free(error);
    return result;
}

void log_error(triton_error *error) {
    if (!error)
        return;
    triton_error *worse =
        TRITONSERVER_LogMessage(TRITON_LOG_ERROR, "headrace", 0, TRITONSERVER_ErrorMessage(error));
    if (worse)
        TRITONSERVER_ErrorDelete(worse);
    TRITONSERVER_ErrorDelete(error);
}

static const element_type types[] = {
    {HR_BOOL, 1, "TYPE_BOOL", 1},      {HR_UINT8, 2, "TYPE_UINT8", 1},
    {HR_UINT16, 3, "TYPE_UINT16", 2},  {HR_UINT32, 4, "TYPE_UINT32", 4},
    {HR_UINT64, 5, "TYPE_UINT64", 8},  {HR_INT8, 6, "TYPE_INT8", 1},
    {HR_INT16, 7, "TYPE_INT16", 2},    {HR_INT32, 8, "TYPE_INT32", 4},
    {HR_INT64, 9, "TYPE_INT64", 8},    {HR_FLOAT16, 10, "TYPE_FP16", 2},
    {HR_FLOAT32, 11, "TYPE_FP32", 4},  {HR_FLOAT64, 12, "TYPE_FP64", 8},
    {HR_BFLOAT16, 14, "TYPE_BF16", 2}, {0},
};

const element_type *type_by_ours(int dtype) {
    const element_type *type = types;
    while (type->name && (int)type->ours != dtype)
        type++;
    return type->name ? type : NULL;
}

const element_type *type_by_theirs(triton_dtype dtype) {
    const element_type *type = types;
    while (type->name && type->theirs != dtype)
        type++;
    return type->name ? type : NULL;
}
