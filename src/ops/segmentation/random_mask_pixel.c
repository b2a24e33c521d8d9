#include "kernels/convert.h"
#include "ops/tensor/axes.h"

static const hr_parameter foreground = HR_PARAMETER(
    INT, "foreground", "If not 0, the pixel is in the foreground, unless there is none.",
    HR_PER_SAMPLE, .initial = HR_NUMBERS(0));
static const hr_parameter threshold =
    HR_PARAMETER(FLOAT, "threshold", "The foreground is what is above this.", HR_PER_SAMPLE,
                 .initial = HR_NUMBERS(0));
static const hr_parameter value =
    HR_PARAMETER(INT, "value", "Instead, it is what equals this.", HR_PER_SAMPLE);

static hr_error *check(const hr_call *call) {
    return hr_exclusive(call, &threshold, &value);
}

/* Counts foreground pixels from the start, and stops at number `wanted`. Gives the index reached.
 */
static size_t scan(const hr_call *call, int wanted, int *count) {
    const hr_tensor *mask = call->inputs[0];
    bool is_exact = hr_given(call, &value);
    double bound = hr_number(call, is_exact ? &value : &threshold);
    size_t i = 0, size = hr_tensor_elements(mask);
    for (*count = 0; i < size; i++) {
        double pixel = hr_load_double(mask->data, i, mask->dtype);
        if ((is_exact ? pixel == bound : pixel > bound) && (*count)++ == wanted)
            break;
    }
    return i;
}

static hr_error *prepare(const hr_call *call, void *job) {
    const hr_tensor *mask = call->inputs[0];
    int size = (int)hr_tensor_elements(mask), count = 0;
    if (!size)
        return hr_fail(HR_ERROR_DATA, "the mask is empty");
    if (hr_flag(call, &foreground))
        scan(call, -1, &count);
    int chosen = hr_random_below(call->random, 0, count ? count : size);
    int64_t index = count ? (int64_t)scan(call, chosen, &count) : chosen, place[HR_MAX_DIMENSIONS];
    for (int d = mask->ndim; d-- > 0; index /= mask->shape[d])
        place[d] = index % mask->shape[d];
    return hr_write_numbers(call, 0, HR_INT64, place, HR_INT64, mask->ndim);
}

const hr_operator hr_op_segmentation_random_mask_pixel = {
    .name = "segmentation.random_mask_pixel",
    .help = "Gives the indices of a random element of each mask.",
    .devices = HR_ON_CPU,
    HR_ONE_TO_ONE,
    .kind = HR_KIND_HOST,
    .flags = HR_OP_RANDOM | HR_OP_READS_DATA,
    .parameters = HR_PARAMETERS(&foreground, &threshold, &value),
    .check = check,
    .prepare = prepare,
};
