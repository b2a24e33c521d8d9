#include "formats/caffe/records.h"
#include "ops/readers/caffe/database_set.h"

#include <stdlib.h>

static const hr_parameter label_available =
    HR_PARAMETER(BOOL, "label_available", "The records have a label, which is the last output.",
                 .initial = HR_NUMBERS(1));

static int64_t count_outputs(const hr_call *call) {
    return hr_flag(call, &hr_image_available) + hr_flag(call, &label_available);
}

static hr_error *check(const hr_call *call) {
    if (count_outputs(call))
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "without an image and a label, there is nothing to read");
}

/* `owner` is the address of the pointer that is to be freed. */
static hr_error *allocate_once(const void *owner, size_t bytes, void **data) {
    return (*(void **)owner = *data = malloc(bytes)) ? NULL : hr_out_of_memory();
}

/* Caffe's tools store raw pixels channel by channel, and DALI gives those bytes the shape HWC. Some
 * databases are written for that, and some programs undo it, so the bytes stay as they are. */
static hr_error *warn_of_raw_pixels(const hr_call *call, const void *state, hr_strings *warnings) {
    void *memory = NULL;
    hr_bytes record;
    hr_datum datum = {0};
    hr_error *error =
        hr_peek_into_database_set(call, state, (hr_allocator){allocate_once, &memory}, &record);
    if (!error)
        error = hr_read_datum(record, &datum);
    free(memory);
    if (error && !hr_error_is_skippable(error))
        return error;
    hr_error_free(error); /* a bad sample is reported when its turn comes */
    if (datum.image.ndim != 3 || datum.image.shape[2] == 1)
        return NULL;
    return hr_strings_add(warnings,
                          "the images are raw pixels, which get the shape HWC without being "
                          "reordered, as in DALI. Caffe's tools store CHW: if they wrote these, "
                          "reshape each to CHW before you use it");
}

static hr_error *create(const hr_call *call, hr_setup setup, void **state) {
    HR_TRY(hr_create_database_set(call, setup, state));
    return hr_flag(call, &hr_image_available) ? warn_of_raw_pixels(call, *state, setup.warnings)
                                              : NULL;
}

static hr_error *prepare(const hr_call *call, void *job) {
    hr_bytes record;
    hr_datum datum;
    HR_TRY(hr_read_from_database_set(call, &record));
    HR_TRY(hr_read_datum(record, &datum));
    bool has_image = hr_flag(call, &hr_image_available);
    if (has_image && !datum.image.ndim)
        return hr_fail(HR_ERROR_DATA, "the record has %s",
                       datum.has_floats ? "`float_data`, which cannot be read, and no image"
                                        : "no image, or is not Caffe's Datum");
    if (has_image)
        hr_give_output(call, 0, datum.image);
    if (!hr_flag(call, &label_available))
        return NULL;
    int32_t *label;
    HR_TRY(hr_call_allocate(call, sizeof *label, (void **)&label));
    *label = datum.label;
    hr_set_vector(call->outputs[has_image], label, HR_INT32, datum.has_label);
    return NULL;
}

const hr_operator hr_op_readers_caffe = {
    .name = "readers.caffe",
    .help = "Reads Caffe's Datum records from LMDB databases without end, and gives each one's "
            "image and its int32 label.",
    .devices = HR_ON_CPU,
    .outputs = 1, /* at least */
    .count_outputs = count_outputs,
    .parameters = HR_PARAMETERS(&hr_database_paths, &hr_image_available, &label_available,
                                HR_READER_PARAMETERS),
    .check = check,
    .create = create,
    .destroy = hr_destroy_database_set,
    .prepare = prepare,
    HR_READER,
};
