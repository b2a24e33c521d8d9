/* What the operators that filter an image share. */
#pragma once

#include "kernels/filter/filter.h"
#include "op/operator.h"

enum { HR_MAX_FILTER_WINDOW = 6001 };

/* Starts a job whose windows are set. It centres them, mirrors the edges and keeps the size, and
 * gives the room for its weights. */
hr_error *hr_begin_filter(const hr_call *call, hr_filter_job *job, hr_dtype to, float **weights);
