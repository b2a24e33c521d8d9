#include "ops/arithmetic/mapping.h"

_Static_assert((int)HR_MAX_PROGRAM_STEPS <= HR_MAX_INSTRUCTIONS &&
                   (int)HR_MAX_STEP_OPERANDS == HR_MAX_OPERANDS,
               "a program must fit in a map job");

static void link_program(void *opaque, const hr_program *program) {
    hr_map_job *job = opaque;
    job->length = program->length;
    /* Copies backwards, because the job's own instruction belongs last, but starts out where the
     * first instruction goes. */
    for (int i = program->length; i-- > 0;) {
        const hr_map_job *step = program->jobs[i];
        job->instructions[i] = step->instructions[0];
        memcpy(job->instructions[i].operands, program->sources[i], HR_MAX_OPERANDS);
        if (step->base.constants) {
            job->base.constants = step->base.constants;
            job->base.constant_bytes = step->base.constant_bytes;
        }
    }
    hr_map_job_finish(job, program->inputs, program->input_count, program->output);
}

const hr_fusion hr_map_fusion = {HR_FUSION_MAP, .link = link_program};
const hr_fusion hr_table_fusion = {HR_FUSION_TABLE, .link = link_program};

void hr_set_cast(const hr_call *call, void *job, hr_dtype from, hr_dtype to) {
    call->outputs[0]->dtype = to;
    ((hr_map_job *)job)->instructions[0] = (hr_instruction){
        HR_CAST, 1, hr_dtype_is_float(to) || hr_dtype_is_float(from) ? HR_FLOAT32 : from, to};
}
