#include "kernels/colour/linear.h"

#include "kernels/map/strips.h"

HR_INLINE void copy_matrix(const hr_linear_job *job, float m[3][4]) {
    for (int row = 0; row < 3; row++)
        for (int k = 0; k < 4; k++)
            m[row][k] = k < 3 ? job->matrix[row][k] : job->offset[row];
}

HR_INLINE void transform_rgb(const hr_linear_job *job, hr_row_span span, const uint8_t *input,
                             uint8_t *output) {
    float m[3][4];
    copy_matrix(job, m);
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        int levels[3][HR_STRIP_ITEMS];
        hr_load_rgb_strip((int *)levels, span, length, input + 3 * (size_t)first, 1);
        HR_WHOLE_STRIP_FOR (item, i, span, length) {
            float a = hr_float_of_byte((uint32_t)levels[0][item]),
                  b = hr_float_of_byte((uint32_t)levels[1][item]),
                  c = hr_float_of_byte((uint32_t)levels[2][item]);
            for (int row = 0; row < 3; row++)
                levels[row][item] =
                    hr_round_to_level(m[row][3] + m[row][0] * a + m[row][1] * b + m[row][2] * c);
        }
        hr_store_rgb_strip((int *)levels, span, length, output + 3 * (size_t)first, 1);
    }
}

/* Writes float32. Callers pass a constant for `from`, so that each type gets its own loop. */
HR_INLINE void transform_triples(const hr_linear_job *job, hr_row_span span,
                                 const void *__restrict__ input, hr_dtype from,
                                 float *__restrict__ output) {
    float m[3][4];
    copy_matrix(job, m);
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        float v[3][HR_STRIP_ITEMS];
        HR_WHOLE_STRIP_FOR (item, i, span, length)
            for (int k = 0; k < 3; k++)
                v[k][item] = hr_load_value(input, 3 * (size_t)(first + i) + k, from);
        HR_WHOLE_STRIP_FOR (item, i, span, length) {
            uint32_t units[3];
            for (int row = 0; row < 3; row++)
                units[row] = hr_float_bits(m[row][3] + m[row][0] * v[0][item] +
                                           m[row][1] * v[1][item] + m[row][2] * v[2][item]);
            hr_store_place(units, 3, sizeof(float), span, i, length, output + 3 * (size_t)first);
        }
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
        transform_rgb(job, span, (const uint8_t *)input, (uint8_t *)output);
    else if (has_triples && job->from == HR_UINT8 && job->to == HR_FLOAT32)
        transform_triples(job, span, input, HR_UINT8, (float *)output);
    else if (has_triples && job->from == HR_FLOAT32 && job->to == HR_FLOAT32)
        transform_triples(job, span, input, HR_FLOAT32, (float *)output);
    else
        HR_SPAN_FOR (i, span, span.begin, span.end)
            transform_vector(job, (size_t)i);
}

HR_SPAN_PASS(hr_linear_pass, hr_linear_job, HR_ONE_ROW, transform_span);

#ifndef __CUDACC__
const hr_kernel hr_linear_kernel = {.job_size = sizeof(hr_linear_job), .passes = {&hr_linear_pass}};
#endif
