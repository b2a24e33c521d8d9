/* What the operators on signals and spectra share. */
#pragma once

#include "kernels/signal/filter_bank.h"
#include "op/operator.h"

/* A transform's job can also do a filter bank and a logarithm that follow it. */
extern const hr_fusion hr_transform_fusion, hr_filter_bank_fusion;
hr_error *hr_extend_with_logarithm(const hr_call *call, const void *earlier);

/* Fails unless the first input is float32. */
hr_error *hr_require_floats(const hr_call *call);
/* Shapes the output of `filters` sums along an axis, and gives the job a table with room for so
 * many weights. */
hr_error *hr_begin_filter_bank(const hr_call *call, hr_filter_bank_job *job, int axis, int filters,
                               size_t weights, hr_bank_filter **table);
