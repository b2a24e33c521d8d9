/* What element-wise operators share. */
#pragma once

#include "kernels/map/map.h"
#include "op/operator.h"

hr_fusion_kind hr_map_form(const hr_call *call);

/* The fields of their descriptors. */
#define HR_MAP .outputs = 1, .kernel = &hr_map_kernel, .form = hr_map_form

/* Makes the job convert its one operand to `to`. The caller shapes the output. */
void hr_set_cast(const hr_call *call, void *job, hr_dtype from, hr_dtype to);
