/* Running a map one element at a time, or through a table. */
#include "kernels/elementwise.h"
#include "kernels/map/operations.h"
#include "kernels/table.h"

/* If `byte` is not negative, it replaces the value of the input that indexes the look-up table. */
HR_CALLED uint64_t evaluate_map(const hr_map_job *job, uint32_t index, int byte) {
    hr_element results[HR_MAX_INSTRUCTIONS], result = {0, HR_UINT8};
    for (int i = 0; i < job->length; i++) {
        hr_instruction instruction = job->instructions[i];
        hr_element operands[HR_MAX_OPERANDS] = {{0, HR_UINT8}, {0, HR_UINT8}, {0, HR_UINT8}};
        for (int k = 0; k < instruction.operand_count; k++) {
            int source = instruction.operands[k];
            if (source >= HR_JOB_INPUTS) {
                operands[k] = results[source - HR_JOB_INPUTS];
            } else if (byte >= 0 && source == job->table_input) {
                operands[k].bits = (uint64_t)byte;
            } else {
                operands[k].dtype = (hr_dtype)job->input_types[source];
                hr_copy_element(&operands[k].bits, 0, job->base.input[source],
                                (uint32_t)hr_walk_offset(&job->walk, source, index),
                                hr_dtype_size(operands[k].dtype));
            }
        }
        result = results[i] = hr_execute(job, instruction, operands);
    }
    return result.bits;
}

HR_INLINE int mapped_size(const hr_map_job *job) {
    return hr_dtype_size((hr_dtype)job->instructions[job->length - 1].result_type);
}

HR_INLINE uint32_t count_evaluations(const hr_map_job *job) {
    return job->method == HR_MAP_ELEMENTS ? job->count
           : job->method == HR_MAP_TABLE  ? 256 * job->table_period
                                          : 0;
}

HR_INLINE void evaluate_element(const hr_map_job *job, uint32_t index) {
    if (job->method == HR_MAP_TABLE)
        ((uint32_t *)job->base.scratch)[index] =
            (uint32_t)evaluate_map(job, index / 256, (int)(index % 256));
    else
        hr_store_wrapped(job->base.output[0], index, mapped_size(job),
                         evaluate_map(job, index, -1));
}

HR_EACH_PASS(hr_map_elements_pass, hr_map_job, count_evaluations, evaluate_element);

HR_INLINE uint32_t count_map_tiles(const hr_map_job *job) {
    return job->method == HR_MAP_TABLE ? hr_divide_up(job->count, HR_TABLE_TILE * job->table_period)
                                       : 0;
}

HR_INLINE void look_up_map_tile(const hr_map_job *job, uint32_t tile, hr_table_space *space) {
    uint32_t period = job->table_period, first = tile * HR_TABLE_TILE * period;
    uint32_t pixels = (uint32_t)hr_min((int)((job->count - first) / period), HR_TABLE_TILE);
    int size = mapped_size(job);
    for (size_t c = 0; c < period; c++)
        hr_look_up_bytes((const uint32_t *)job->base.scratch + 256 * c, space,
                         (const uint8_t *)job->base.input[job->table_input] + first + c,
                         (char *)job->base.output[0] + (first + c) * (size_t)size, pixels, period,
                         size);
}

HR_PASS(hr_map_table_pass, hr_map_job, hr_table_space, HR_TABLE_THREADS, count_map_tiles,
        look_up_map_tile);

#ifndef __CUDACC__
extern const hr_pass hr_map_strips_pass, hr_map_scale_pass;

static size_t map_scratch_bytes(const void *opaque) {
    const hr_map_job *job = opaque;
    return job->method == HR_MAP_TABLE ? job->table_period * sizeof(hr_table_space) : 0;
}

/* Table look-ups are not vectorised on the CPU, so a single simple instruction is faster to compute
 * directly. */
static void map_on_cpu(const void *opaque) {
    hr_map_job job = *(const hr_map_job *)opaque;
    int operation = job.instructions[0].operation;
    bool is_simple = operation == HR_CAST || operation == HR_SCALE ||
                     (operation < HR_ATAN2 && operation != HR_DIVIDE && operation != HR_POWER);
    if (job.method == HR_MAP_TABLE && job.fits_words && job.length == 1 && job.table_period == 1 &&
        is_simple)
        job.method = HR_MAP_STRIPS;
    hr_kernel_run_passes(&hr_map_kernel, &job);
}

const hr_kernel hr_map_kernel = {
    .job_size = sizeof(hr_map_job),
    .passes = {&hr_map_elements_pass, &hr_map_table_pass, &hr_map_strips_pass, &hr_map_scale_pass},
    .scratch_bytes = map_scratch_bytes,
    .run_on_cpu = map_on_cpu,
};
#endif
