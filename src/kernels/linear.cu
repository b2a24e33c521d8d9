#include "kernels/linear.h"

#include "kernels/spans.h"

/* `from` and `to` are constants. */
HR_INLINE void transform_triples(const hr_linear_job *job, hr_row_span span,
                                 const void *__restrict__ input, hr_dtype from,
                                 void *__restrict__ output, hr_dtype to) {
    float m[3][4];
    for (int row = 0; row < 3; row++)
        for (int k = 0; k < 4; k++)
            m[row][k] = k < 3 ? job->matrix[row][k] : job->offset[row];
    HR_SPAN_FOR (i, span, span.begin, span.end) {
        size_t at = 3 * (size_t)i;
        float a = hr_load_value(input, at, from), b = hr_load_value(input, at + 1, from),
              c = hr_load_value(input, at + 2, from);
        for (size_t row = 0; row < 3; row++)
            hr_store_value(output, at + row, to,
                           m[row][3] + m[row][0] * a + m[row][1] * b + m[row][2] * c);
    }
}

HR_INLINE void transform_vector(const hr_linear_job *job, size_t index) {
    for (int row = 0; row < job->rows; row++) {
        float sum = job->offset[row];
        for (int k = 0; k < job->columns; k++)
            sum += job->matrix[row][k] *
                   hr_load_value(job->base.input[0], index * job->columns + k, job->from);
        hr_store_value(job->base.output[0], index * job->rows + row, job->to, sum);
    }
}

HR_INLINE void transform_span(const hr_linear_job *job, hr_row_span span) {
    const void *input = job->base.input[0];
    void *output = job->base.output[0];
    bool has_triples = job->rows == 3 && job->columns == 3;
    if (has_triples && job->from == HR_UINT8 && job->to == HR_UINT8)
        transform_triples(job, span, input, HR_UINT8, output, HR_UINT8);
    else if (has_triples && job->from == HR_UINT8 && job->to == HR_FLOAT32)
        transform_triples(job, span, input, HR_UINT8, output, HR_FLOAT32);
    else if (has_triples && job->from == HR_FLOAT32 && job->to == HR_FLOAT32)
        transform_triples(job, span, input, HR_FLOAT32, output, HR_FLOAT32);
    else
        HR_SPAN_FOR (i, span, span.begin, span.end)
            transform_vector(job, (size_t)i);
}

HR_SPAN_PASS(hr_linear_pass, hr_linear_job, HR_ONE_ROW, transform_span);

#ifndef __CUDACC__
const hr_kernel hr_linear_kernel = {.job_size = sizeof(hr_linear_job), .passes = {&hr_linear_pass}};
#endif
