/* The protocol buffers that Caffe and Caffe2 keep in a database. */
#pragma once

#include "storage/file.h"

/* Caffe's record. The image is a file's bytes, or else height x width x channels bytes. */
typedef struct hr_datum {
    hr_tensor image; /* points into the record; has no dimensions if there is none */
    bool has_floats; /* in place of an image */
    bool has_label;
    int32_t label;
} hr_datum;

hr_error *hr_read_datum(hr_bytes record, hr_datum *datum);

/* Caffe2's record is a list of tensors. This counts them, and finds the first `room` of them. */
hr_error *hr_caffe2_find_tensors(hr_bytes record, hr_bytes *tensors, size_t room, size_t *count);
/* Reads a tensor as a file's bytes, or as height x width x channels bytes. */
hr_error *hr_caffe2_read_image(hr_bytes tensor, hr_tensor *image);
/* Reads a tensor of float32, int32 or int64 as a 1-D array. */
hr_error *hr_caffe2_read_numbers(hr_bytes tensor, hr_allocator allocator, hr_tensor *numbers);
