#include "ops/geometry/resampling.h"

/* Indexed by DALI's number for each filter. DALI's triangular filter is its linear one with
 * antialiasing. */
static const hr_filter filters[] = {HR_FILTER_NEAREST,  HR_FILTER_TRIANGLE, HR_FILTER_CUBIC,
                                    HR_FILTER_LANCZOS3, HR_FILTER_TRIANGLE, HR_FILTER_GAUSSIAN};

enum { LAST_FILTER = HR_COUNT_OF(filters) - 1 };

#define FILTER_CHOICE HR_PER_SAMPLE, .max = LAST_FILTER, .initial = HR_NUMBERS(1)

const hr_parameter hr_interp_type =
    HR_PARAMETER(INT, "interp_type", "The filter, one of `types.INTERP_*`.", FILTER_CHOICE);
const hr_parameter hr_min_filter = HR_PARAMETER(
    INT, "min_filter", "Replaces `interp_type` on an axis that shrinks.", FILTER_CHOICE);
const hr_parameter hr_mag_filter =
    HR_PARAMETER(INT, "mag_filter", "Replaces `interp_type` on any other axis.", FILTER_CHOICE);
const hr_parameter hr_antialias =
    HR_PARAMETER(BOOL, "antialias", "Widens the filter by the factor that an axis shrinks by.",
                 .initial = HR_NUMBERS(1));
const hr_parameter hr_resampled_dtype = HR_PARAMETER(
    DTYPE, "dtype",
    "The input's type, which is the default, or float32, which is neither rounded nor clamped.");

static void set_axis(const hr_call *call, hr_image_axis *axis, int extent, hr_stretch span) {
    bool shrinks = (float)span.size < fabsf(span.to - span.from);
    const hr_parameter *choice = shrinks ? &hr_min_filter : &hr_mag_filter;
    hr_filter filter = filters[hr_integer(call, hr_given(call, choice) ? choice : &hr_interp_type)];
    hr_image_axis_set_resampling(axis, extent, span.from, span.to, span.size, filter,
                                 hr_flag(call, &hr_antialias));
}

hr_error *hr_set_resampling(const hr_call *call, hr_image_job *job, hr_stretch rows,
                            hr_stretch columns) {
    hr_dtype from = job->input.dtype, to = hr_dtype_or(call, &hr_resampled_dtype, from);
    bool keeps = to == from && (to == HR_UINT8 || to == HR_INT16 || to == HR_UINT16);
    if (!keeps && to != HR_FLOAT32)
        return hr_fail(HR_ERROR_DATA,
                       "cannot resample %s to %s: uint8, int16 and uint16 may keep their type, and "
                       "any type may become float32",
                       hr_dtype_name(from), hr_dtype_name(to));
    if (!job->input.height || !job->input.width)
        return hr_fail(HR_ERROR_DATA, "an empty image cannot be resized");
    set_axis(call, &job->y, job->input.height, rows);
    set_axis(call, &job->x, job->input.width, columns);
    job->resamples = true;
    job->output.dtype = job->resampled_dtype = to;
    job->output.height = rows.size;
    job->output.width = columns.size;
    return NULL;
}

void hr_resample_depth(const hr_call *call, hr_depth *depth, hr_stretch slices) {
    set_axis(call, &depth->axis, depth->extent, slices);
    depth->resamples = true;
    depth->size = slices.size;
}
