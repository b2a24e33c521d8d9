#include "kernels/convert.h"
#include "ops/tensor/axes.h"

#include <float.h>
#include <stdlib.h>

static const hr_parameter cutoff_db =
    HR_PARAMETER(FLOAT, "cutoff_db", "A window is silent if its mean power is below this level.",
                 .initial = HR_NUMBERS(-60));
static const hr_parameter reference_power = HR_PARAMETER(
    FLOAT, "reference_power", "The power that is 0 dB. The default is that of the loudest window.",
    .min = FLT_MIN, .max = FLT_MAX);
static const hr_parameter window_length =
    HR_PARAMETER(INT, "window_length", "The samples that a mean is taken over.", .min = 1,
                 .max = INT32_MAX, .initial = HR_NUMBERS(2048));

static double square_at(const hr_tensor *signal, size_t index) {
    const double value = signal->dtype == HR_FLOAT32
                             ? ((const float *)signal->data)[index]
                             : hr_load_double(signal->data, index, signal->dtype);
    return value * value;
}

/* Adds the energy of the window that ends at each sample to its 0, and returns the largest. The
 * signal is cut into blocks of a window's length, so that a window is the end of one block and the
 * start of the next. Nothing is ever subtracted, so a loud sound leaves no error in the silence
 * after it. */
static double measure_energies(const hr_tensor *signal, size_t count, size_t window,
                               double *energies) {
    double largest = 0;
    for (size_t begin = 0; begin < count; begin += window) {
        double head = 0, tail = 0;
        for (size_t i = 0; i < window; i++) {
            const size_t back = begin + window - 1 - i;
            if (begin + i < count)
                energies[begin + i] += head += square_at(signal, begin + i);
            if (back < count)
                energies[back] += tail;
            tail += begin ? square_at(signal, back - window) : 0;
        }
    }
    for (size_t i = 0; i < count; i++)
        largest = energies[i] > largest ? energies[i] : largest;
    return largest;
}

static hr_error *prepare(const hr_call *call, void *job) {
    const hr_tensor *signal = call->inputs[0];
    const size_t count = hr_tensor_elements(signal);
    if (!signal->ndim || (size_t)signal->shape[0] != count)
        return hr_fail(HR_ERROR_DATA, "expected a signal with one channel; decode with `downmix`");
    const size_t window = (size_t)hr_min(hr_integer(call, &window_length), (int)count);
    double *energies = calloc(count + 1, sizeof *energies);
    if (!energies)
        return hr_out_of_memory();
    const double largest = measure_energies(signal, count, window, energies);
    const double threshold =
        pow(10, hr_number(call, &cutoff_db) / 10) *
        (hr_given(call, &reference_power) ? hr_number(call, &reference_power) * (double)window
                                          : largest);
    size_t first = 0, end = count;
    while (end && energies[end - 1] < threshold)
        end--;
    while (first < end && energies[first] < threshold)
        first++;
    free(energies);
    first = first >= window && end ? first + 1 - window : 0;
    HR_TRY(hr_write_scalar(call, 0, HR_INT32, (double)first));
    return hr_write_scalar(call, 1, HR_INT32, (double)(end - first));
}

const hr_operator hr_op_nonsilent_region = {
    .name = "nonsilent_region",
    .help =
        "Gives the start and the length of the stretch from the first window that is not silent "
        "to the last, as int32. It is measured on the CPU.",
    .devices = HR_ON_BOTH,
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 2,
    .kind = HR_KIND_HOST,
    .flags = HR_OP_UPLOADS | HR_OP_READS_DATA,
    .inputs = HR_INPUTS({HR_HOST_DATA}),
    .parameters =
        HR_PARAMETERS(&cutoff_db, &reference_power, &window_length, HR_HINT("reset_interval")),
    .prepare = prepare,
};
