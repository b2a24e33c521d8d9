#include "ops/arithmetic/mapping.h"

hr_fusion_kind hr_map_form(const hr_call *call) {
    return HR_FUSION_MAP;
}

void hr_set_cast(const hr_call *call, void *job, hr_dtype from, hr_dtype to) {
    call->outputs[0]->dtype = to;
    ((hr_map_job *)job)->instructions[0] = (hr_instruction){
        HR_CAST, 1, hr_dtype_is_float(to) || hr_dtype_is_float(from) ? HR_FLOAT32 : from, to};
}
