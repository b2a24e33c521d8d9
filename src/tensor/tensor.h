/* Shapes and sizes of samples. */
#pragma once

#include "base/error.h"
#include "tensor/dtype.h"

/* The most elements in one sample. */
#define HR_MAX_ELEMENTS INT32_MAX

const char *hr_dtype_name(hr_dtype dtype);

/* Refuses a bad type, rank or layout, and more than HR_MAX_ELEMENTS. Sizes of a tensor that passed
 * cannot overflow. */
hr_error *hr_tensor_check(const hr_tensor *tensor);
size_t hr_tensor_elements(const hr_tensor *tensor);
size_t hr_tensor_bytes(const hr_tensor *tensor);
bool hr_tensor_same_shape(const hr_tensor *a, const hr_tensor *b);

size_t hr_samples_bytes(const hr_tensor *samples, int count);
/* Points the samples at consecutive places from `data` on. */
void hr_samples_place(hr_tensor *samples, int count, void *data);
bool hr_samples_are_packed(const hr_tensor *samples, int count);
typedef void *hr_copier(void *to, const void *from, size_t bytes); /* such as memcpy */
/* Copies host samples back to back. */
void hr_samples_gather(const hr_tensor *samples, int count, void *to, hr_copier *copy);

/* Stands for a sample that a condition has left out. It takes no bytes. */
#define HR_ABSENT_FIELDS .dtype = HR_UINT8, .ndim = 1, .layout = "\x01"
#define HR_ABSENT_TENSOR ((hr_tensor){HR_ABSENT_FIELDS})

static inline bool hr_is_absent(const hr_tensor *tensor) {
    return tensor->layout[0] == 1;
}
