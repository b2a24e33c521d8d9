#include "formats/fits/image.h"
#include "ops/readers/file_set.h"

static const hr_parameter file_filter = HR_PARAMETER(
    STRING, "file_filter", "A glob pattern for the names of the files to take from `file_root`.",
    .initial_string = "*.fits");
static const hr_parameter hdu_indices = HR_PARAMETER(
    INT, "hdu_indices",
    "The header-data unit (HDU) behind each output. The primary one is 1, so the default is the "
    "first extension.",
    .max_count = HR_MAX_OUTPUTS, .min = 1, .max = INT32_MAX, .initial = HR_NUMBERS(2),
    .adds_outputs = 1);

static hr_error *check(const hr_call *call) {
    if (!hr_count(call, &hdu_indices))
        return hr_fail(HR_ERROR_ARGUMENT, "`hdu_indices` is empty");
    return hr_check_file_set(call);
}

static hr_error *create(const hr_call *call, hr_setup setup, void **state) {
    return hr_create_unlabelled_file_set(call, setup, hr_string(call, &file_filter), state);
}

static hr_error *prepare(const hr_call *call, void *job) {
    hr_sample_file chosen;
    HR_TRY(hr_choose_sample_file(call, &chosen));
    HR_TRY(hr_give_file(call, &chosen));
    hr_bytes file = {call->outputs[0]->data, (size_t)call->outputs[0]->shape[0]};
    HR_TRY(hr_fits_unpack(&file, hr_call_allocator(call)));
    for (int i = 0; i < hr_count(call, &hdu_indices); i++) {
        const int number = (int)hr_number_at(call, &hdu_indices, i);
        hr_fits_unit unit;
        HR_TRY(hr_fits_find_unit(file, number, &unit));
        hr_error *error = hr_fits_read_image(&unit, hr_call_allocator(call), call->outputs[i]);
        if (error)
            return hr_error_within(error, "HDU %d", number);
    }
    return NULL;
}

const hr_operator hr_op_readers_fits = {
    .name = "experimental.readers.fits",
    .help = "Reads FITS files without end, and gives images from each one, in their own types. A "
            "list has a path on each line.",
    .devices = HR_ON_BOTH,
    .parameters = HR_PARAMETERS(HR_FILE_SET_PARAMETERS, &file_filter, &hdu_indices,
                                HR_READER_PARAMETERS, HR_HINT("dtypes")),
    .check = check,
    .create = create,
    .destroy = hr_destroy_file_set,
    .prepare = prepare,
    .kind = HR_KIND_READER,
    .flags = HR_OP_RANDOM | HR_OP_UPLOADS,
};
