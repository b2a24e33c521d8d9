#include "kernels/rearrange/rearrange.h"

#include "kernels/elementwise.h"
#include "kernels/map/strips.h"

HR_INLINE hr_rows gathered_rows(const hr_gather_job *job) {
    uint32_t length = job->count && job->walk.ndim ? job->walk.extents[job->walk.ndim - 1] : 1;
    return hr_rows_of(job->count / length, length);
}

HR_INLINE void gather_span(const hr_gather_job *job, hr_row_span span) {
    int last = hr_max(job->walk.ndim - 1, 0), stride = job->walk.strides[0][last];
    int size = job->element_size, count = span.end - span.begin;
    uint32_t first = span.row * job->walk.extents[last] + (uint32_t)span.begin;
    char *to = (char *)job->base.output[0] + (size_t)first * size;
    const char *from = (const char *)job->base.input[0] +
                       (size_t)(job->start + hr_walk_offset(&job->walk, 0, first)) * size;
    if (stride == 1 && count >= HR_WARP_SIZE)
        hr_copy_bytes(span, to, from, (size_t)count * size);
#ifndef __CUDACC__
    else if (size == 1 && stride == 3) /* a channel of RGB; only a known stride is vectorised */
        HR_SPAN_FOR (i, span, 0, count)
            to[i] = from[3 * i];
#endif
    else if (size == 1)
        hr_copy_units(span, to, from, count, stride, 1);
    else if (size == 4)
        hr_copy_units(span, to, from, count, stride, 4);
    else
        HR_SPAN_FOR (i, span, 0, count)
            hr_copy_element(to, i, from + (ptrdiff_t)i * stride * size, 0, size);
}

HR_SPAN_PASS(hr_gather_pass, hr_gather_job, gathered_rows, gather_span);

HR_INLINE hr_rows joined_rows(const hr_join_job *job) {
    return hr_rows_of(job->count ? job->count / job->row_length : 0, job->row_length);
}

HR_INLINE void join_span(const hr_join_job *job, hr_row_span span) {
    const void *const *inputs = (const void *const *)job->base.constants;
    const uint32_t *ends = (const uint32_t *)(inputs + job->input_count);
    size_t size = (size_t)job->element_size;
    char *row = (char *)job->base.output[0] + (size_t)span.row * job->row_length * size;
    for (uint32_t i = 0, start = 0; start < (uint32_t)span.end; start = ends[i++]) {
        int begin = hr_max((int)start, span.begin), end = hr_min((int)ends[i], span.end);
        size_t first = (size_t)span.row * (ends[i] - start) + ((uint32_t)begin - start);
        if (begin < end)
            hr_copy_bytes(span, row + begin * size, (const char *)inputs[i] + first * size,
                          (end - begin) * size);
    }
}

HR_SPAN_PASS(hr_join_pass, hr_join_job, joined_rows, join_span);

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

void hr_gather_job_copy(hr_gather_job *job, const hr_tensor *tensor) {
    job->count = (uint32_t)hr_tensor_elements(tensor);
    job->element_size = hr_dtype_size(tensor->dtype);
    hr_walk_add(&job->walk, job->count, (int32_t[HR_WALK_ARRAYS]){1});
}

/* A contiguous gather is one long memcpy, which can avoid reading the memory that it overwrites. */
static void gather_on_cpu(const void *opaque) {
    const hr_gather_job *job = opaque;
    size_t size = (size_t)job->element_size;
    if (job->count && job->walk.ndim == 1 && job->walk.strides[0][0] == 1)
        memcpy(job->base.output[0], (const char *)job->base.input[0] + job->start * size,
               job->count * size);
    else
        hr_pass_run_on_cpu(&hr_gather_pass, job);
}

const hr_kernel hr_gather_kernel = {
    .job_size = sizeof(hr_gather_job), .passes = {&hr_gather_pass}, .run_on_cpu = gather_on_cpu};
const hr_kernel hr_join_kernel = {.job_size = sizeof(hr_join_job), .passes = {&hr_join_pass}};
const hr_kernel hr_one_hot_kernel = {.job_size = sizeof(hr_one_hot_job),
                                     .passes = {&hr_one_hot_pass}};
#endif
