/* What the operators that filter an image share. */
#pragma once

#include "kernels/filter/filter.h"
#include "kernels/filter/separable.h"
#include "op/operator.h"

enum { HR_MAX_FILTER_WINDOW = 6001 };

/* Starts a job whose `x_window` and `y_window` are set. The job centres the filter, mirrors the
 * image at its edges and keeps its size. `weights` gets room for the caller to fill in. */
hr_error *hr_begin_filter(const hr_call *call, hr_filter_job *job, hr_dtype to, float **weights);

/* Images and volumes, for the separable filters. */
extern const hr_layouts hr_separable_layouts;

/* Says how large each term's windows are, on each of the input's spatial axes, in their order.
 * `weights` gets room for them all, one after another. The output must have its type and shape.
 * Only an operator whose own kernel is hr_separable_kernel may call this for an image. */
hr_error *hr_set_separable_filter(const hr_call *call, int terms, int sizes[][3], float **weights);
