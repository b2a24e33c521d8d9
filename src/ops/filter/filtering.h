/* What the operators that filter an image share. */
#pragma once

#include "kernels/filter/filter.h"
#include "op/operator.h"

enum { HR_MAX_FILTER_WINDOW = 6001 };

/* Starts a job whose `x_window` and `y_window` are set. The job centres the filter, mirrors the
 * image at its edges and keeps its size. `weights` gets room for the caller to fill in. */
hr_error *hr_begin_filter(const hr_call *call, hr_filter_job *job, hr_dtype to, float **weights);
