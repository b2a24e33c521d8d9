#include "kernels/colour/planes.h"

#include "kernels/map/strips.h"

typedef int plane_strips[3][HR_STRIP_ITEMS];

typedef struct sample_form {
    bool is_deep, is_interleaved;
    int padding_bits;
} sample_form;

/* Callers pass constants where they can, so that the usual cases get loops of their own. */
HR_INLINE void load_plane(int *__restrict__ levels, hr_row_span span, int length, const void *plane,
                          sample_form form, int stride, hr_plane_step start, hr_plane_step across,
                          hr_plane_step shift) {
    HR_STRIP_FOR (n, i, span, 0, length) {
        hr_place x = (start.x + i * across.x) >> shift.x, y = (start.y + i * across.y) >> shift.y;
        hr_place at = y * stride + (x << form.is_interleaved);
        levels[n] = form.is_deep ? ((const uint16_t *)plane)[at] >> form.padding_bits
                                 : ((const uint8_t *)plane)[at];
    }
}

HR_INLINE void load_planes(const hr_planes_job *job, plane_strips v, hr_row_span span, int first,
                           int length) {
    const hr_plane_step none = {0, 0}, right = {1, 0}, across = job->across;
    const hr_plane_step start = {job->origin.x + (int)span.row * job->down.x + first * across.x,
                                 job->origin.y + (int)span.row * job->down.y + first * across.y};
    const bool is_plain = across.x == 1 && !job->is_deep && !job->is_interleaved;
    HR_UNROLL_WHOLLY
    for (int p = 0; p < 3; p++) {
        const void *plane = job->base.input[p];
        const hr_plane_step shift = p ? job->shift : none;
        const sample_form plain = {false, false, 0};
        const sample_form form = {job->is_deep, p && job->is_interleaved, job->padding_bits};
        if (!plane)
            HR_STRIP_FOR (n, i, span, 0, length)
                v[p][n] = 0;
        else if (is_plain)
            load_plane(v[p], span, length, plane, plain, job->strides[p], start, right, shift);
        else
            load_plane(v[p], span, length, plane, form, job->strides[p], start, across, shift);
    }
}

HR_INLINE void mix_planes(const hr_planes_job *job, plane_strips v, hr_row_span span, int length,
                          int rounding, int dropped_bits) {
    int weights[3][3], offsets[3];
    for (int c = 0; c < 3; c++) {
        offsets[c] = job->offsets[c] + rounding;
        for (int p = 0; p < 3; p++)
            weights[c][p] = job->weights[c][p];
    }
    HR_STRIP_FOR (n, i, span, 0, length) {
        int first = v[0][n], second = v[1][n], third = v[2][n];
        HR_UNROLL_WHOLLY
        for (int c = 0; c < 3; c++)
            v[c][n] = (weights[c][0] * first + weights[c][1] * second + weights[c][2] * third +
                       offsets[c]) >>
                      dropped_bits;
    }
}

HR_INLINE void convert_planes(const hr_planes_job *job, hr_row_span span) {
    const int bits = job->fraction_bits;
    const float unit = job->unit, scale = unit / (float)(1 << bits);
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        plane_strips v;
        const size_t place = span.row * job->row_step + 3 * (size_t)first;
        load_planes(job, v, span, first, length);
        if (unit == 0) {
            mix_planes(job, v, span, length, 1 << (bits - 1), bits);
            hr_store_rgb_strip((int *)v, span, length, (uint8_t *)job->base.output[0] + place, 1);
            continue;
        }
        float *to = (float *)job->base.output[0] + place;
        mix_planes(job, v, span, length, 0, 0);
        HR_STRIP_FOR (n, i, span, 0, length)
            for (int c = 0; c < 3; c++)
                to[3 * i + c] = (float)hr_clamp(v[c][n], 0, 255 << bits) * scale;
    }
}

HR_INLINE hr_rows rows_of_planes(const hr_planes_job *job) {
    return hr_rows_of(job->rows, job->columns);
}

HR_SPAN_PASS(hr_planes_pass, hr_planes_job, rows_of_planes, convert_planes);

#ifndef __CUDACC__
const hr_kernel hr_planes_kernel = {.job_size = sizeof(hr_planes_job), .passes = {&hr_planes_pass}};
#endif
