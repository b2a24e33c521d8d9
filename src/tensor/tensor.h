/* Shapes and sizes of samples. */
#pragma once

#include "base/error.h"
#include "tensor/dtype.h"

/* The most elements in one job's sample or frame, and in a clip of frames. */
#define HR_MAX_ELEMENTS INT32_MAX
#define HR_MAX_CLIP_ELEMENTS ((int64_t)1 << 40)

const char *hr_dtype_name(hr_dtype dtype);

/* Refuses a bad type, rank or layout, and more than HR_MAX_ELEMENTS. Sizes of a tensor that passed
 * cannot overflow. */
hr_error *hr_tensor_check(const hr_tensor *tensor);
/* The same, but a clip, whose layout starts with F, may have that many elements in each frame. */
hr_error *hr_tensor_check_frames(const hr_tensor *tensor);
/* One frame of a clip. */
hr_tensor hr_tensor_frame(const hr_tensor *clip, int64_t index);
/* Gives `clip` the shape of `count` frames like `frame`. */
hr_error *hr_tensor_of_frames(const hr_tensor *frame, int64_t count, hr_tensor *clip);
/* The product of the extents of dimensions [begin, end). */
int64_t hr_extent_of(const hr_tensor *tensor, int begin, int end);
/* The bytes from one index of an axis to the next. */
size_t hr_axis_stride(const hr_tensor *tensor, int axis);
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

/* These two run for each sample of each step, and a layout is too short to be worth a call. */
static inline int hr_layout_length(const char *layout) {
    int length = 0;
    while (length <= HR_MAX_DIMENSIONS && layout[length])
        length++;
    return length;
}

static inline bool hr_same_layout(const char *a, const char *b) {
    for (; *a && *a == *b; a++)
        b++;
    return *a == *b;
}

/* Stands for a sample that a condition has left out. It takes no bytes. */
#define HR_ABSENT_FIELDS .dtype = HR_UINT8, .ndim = 1, .layout = "\x01"
#define HR_ABSENT_TENSOR ((hr_tensor){HR_ABSENT_FIELDS})

/* Unlike `+`, this is defined for the NULL of a sample that has no data. */
static inline void *hr_advance(void *data, size_t bytes) {
    return bytes ? (char *)data + bytes : data;
}

static inline bool hr_is_absent(const hr_tensor *tensor) {
    return tensor->layout[0] == 1;
}
