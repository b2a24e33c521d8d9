#include "kernels/rearrange.h"

#include "kernels/convert.h"
#include "kernels/elementwise.h"

HR_INLINE void gather_element(const hr_gather_job *job, uint32_t index) {
    int32_t offset;
    hr_walk_offsets(&job->walk, index, 1, &offset);
    hr_copy_element(job->base.output[0], index, job->base.input[job->input],
                    (uint32_t)(job->start + offset), job->element_size);
}

HR_ELEMENTWISE_PASS(hr_gather_pass, hr_gather_job, gather_element);

HR_INLINE void join_element(const hr_join_job *job, uint32_t index) {
    const void *const *inputs = (const void *const *)job->base.constants;
    const uint32_t *ends = (const uint32_t *)(inputs + job->input_count);
    uint32_t row = index / ends[job->input_count - 1], column = index % ends[job->input_count - 1];
    uint32_t input = 0, begin = 0;
    while (column >= ends[input])
        begin = ends[input++];
    hr_copy_element(job->base.output[0], index, inputs[input],
                    row * (ends[input] - begin) + column - begin, job->element_size);
}

HR_ELEMENTWISE_PASS(hr_join_pass, hr_join_job, join_element);

HR_INLINE void one_hot_element(const hr_one_hot_job *job, uint32_t index) {
    uint32_t row = index / job->inner;
    double label = hr_load_double(job->base.input[0],
                                  row / job->classes * job->inner + index % job->inner, job->from);
    hr_store_double(job->base.output[0], index, job->to,
                    trunc(label) == row % job->classes ? job->on : job->off);
}

HR_ELEMENTWISE_PASS(hr_one_hot_pass, hr_one_hot_job, one_hot_element);

#ifndef __CUDACC__
#include "tensor/tensor.h"

void hr_gather_job_copy(hr_gather_job *job, int input, const hr_tensor *tensor) {
    job->count = (uint32_t)hr_tensor_elements(tensor);
    job->element_size = hr_dtype_size(tensor->dtype);
    job->input = input;
    hr_walk_add(&job->walk, job->count, (int32_t[HR_WALK_ARRAYS]){1});
}

/* Runs of neighbouring elements are copied whole. */
static void gather_on_cpu(const void *opaque) {
    const hr_gather_job *job = opaque;
    int last = job->walk.ndim - 1;
    if (last < 0 || job->walk.strides[0][last] != 1) {
        hr_pass_run_on_cpu(&hr_gather_pass, job);
        return;
    }
    size_t size = (size_t)job->element_size;
    for (uint32_t index = 0, run = job->walk.extents[last]; index < job->count; index += run) {
        int32_t offset;
        hr_walk_offsets(&job->walk, index, 1, &offset);
        memcpy((char *)job->base.output[0] + index * size,
               (const char *)job->base.input[job->input] + (size_t)(job->start + offset) * size,
               run * size);
    }
}

const hr_kernel hr_gather_kernel = {
    .job_size = sizeof(hr_gather_job),
    .passes = {&hr_gather_pass},
    .run_on_cpu = gather_on_cpu,
};
const hr_kernel hr_join_kernel = {.job_size = sizeof(hr_join_job), .passes = {&hr_join_pass}};
const hr_kernel hr_one_hot_kernel = {.job_size = sizeof(hr_one_hot_job),
                                     .passes = {&hr_one_hot_pass}};
#endif
