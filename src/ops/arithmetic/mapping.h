/* What element-wise operators share. */
#pragma once

#include "kernels/map/map.h"
#include "op/operator.h"

/* An element-wise operator's `prepare` fills in the first instruction of an hr_map_job. */
extern const hr_fusion hr_map_fusion, hr_table_fusion;

/* The descriptor fields that element-wise operators share. */
#define HR_MAP .outputs = 1, .kernel = &hr_map_kernel, .fusion = &hr_map_fusion

/* Makes the job convert its one operand to `to`. The caller shapes the output. */
void hr_set_cast(const hr_call *call, void *job, hr_dtype from, hr_dtype to);
