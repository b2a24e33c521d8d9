/* The host's share of a map: how its inputs lie, and which method suits it. */
#include "kernels/map/map.h"

#include "tensor/tensor.h"

/* Fewer elements are not worth a strip, or a table for each channel. */
enum { LEAST_FOR_STRIPS = 8, LEAST_FOR_A_TABLE = 16384 };

static void lay_out(hr_map_job *job, const hr_tensor *const *inputs, int count,
                    const hr_tensor *output) {
    job->count = (uint32_t)hr_tensor_elements(output);
    for (int d = 0; d < output->ndim; d++) {
        int32_t strides[HR_WALK_ARRAYS] = {0};
        for (int i = 0; i < count; i++)
            strides[i] = hr_broadcast_stride(inputs[i], d - output->ndim + inputs[i]->ndim);
        hr_walk_add(&job->walk, output->shape[d], strides);
    }
    for (int i = 0; i < count; i++) {
        job->input_types[i] = (uint8_t)inputs[i]->dtype;
        job->is_dense[i] = hr_tensor_elements(inputs[i]) == job->count;
        job->is_scalar[i] = hr_tensor_elements(inputs[i]) == 1;
    }
}

static bool fits_word(int dtype) {
    return dtype == HR_FLOAT32 || dtype == HR_INT32 ||
           (!hr_dtype_is_float((hr_dtype)dtype) && hr_dtype_size((hr_dtype)dtype) <= 2);
}

static bool is_half(int dtype) {
    return dtype == HR_FLOAT16 || dtype == HR_BFLOAT16;
}

/* Halves are converted as they are loaded and stored, so none may lie in between. */
static bool fits_words(const hr_map_job *job, int input_count) {
    bool fits = true;
    for (int i = 0; i < input_count; i++)
        fits &= fits_word(job->input_types[i]) || is_half(job->input_types[i]);
    for (int i = 0; i < job->length; i++) {
        const hr_instruction *instruction = &job->instructions[i];
        bool stores_half = i == job->length - 1 && is_half(instruction->result_type);
        fits &= fits_word(instruction->working_type) &&
                (fits_word(instruction->result_type) || stores_half);
    }
    return fits;
}

static bool suits_table(hr_map_job *job, int input_count, const hr_tensor *output) {
    const hr_walk *walk = &job->walk;
    int varying = 0;
    for (int i = 0; i < input_count; i++)
        if (walk->strides[i][0]) {
            job->table_input = i;
            varying++;
        }
    job->table_period = walk->ndim == 2 ? walk->extents[1] : 1;
    return varying == 1 && walk->ndim <= 2 && job->table_period <= HR_MAX_TABLE_PERIOD &&
           job->count >= LEAST_FOR_A_TABLE * job->table_period && job->is_dense[job->table_input] &&
           job->input_types[job->table_input] == HR_UINT8 && hr_dtype_size(output->dtype) <= 4;
}

static bool only_scales(const hr_map_job *job) {
    const hr_instruction *in = job->instructions;
    int from = job->input_types[0], to = in->result_type;
    bool is_scaling = in->operation == HR_SCALE || (in->operation == HR_CAST && from != to);
    return job->length == 1 && is_scaling && in->operand_count == 1 && job->is_dense[0] &&
           (from == HR_UINT8 || from == HR_FLOAT32) && (to == HR_UINT8 || to == HR_FLOAT32);
}

void hr_map_job_finish(hr_map_job *job, const hr_tensor *const *inputs, int input_count,
                       const hr_tensor *output) {
    lay_out(job, inputs, input_count, output);
    if (job->count < LEAST_FOR_STRIPS)
        return;
    for (int i = 0; i < job->length; i++)
        for (int k = 0; k < job->instructions[i].operand_count; k++) {
            int maker = job->instructions[i].operands[k] - HR_JOB_INPUTS;
            if (maker >= 0 && maker < i - 1)
                job->instructions[maker].is_kept = true;
        }
    job->fits_words = fits_words(job, input_count);
    job->method = only_scales(job)                        ? HR_MAP_SCALE
                  : suits_table(job, input_count, output) ? HR_MAP_TABLE
                  : job->fits_words                       ? HR_MAP_STRIPS
                                                          : HR_MAP_ELEMENTS;
}
