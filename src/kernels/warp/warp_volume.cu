#include "kernels/warp/warp_volume.h"

#include "kernels/warp/sampling.h"

/* The offsets of the two neighbours on each of x, y and z. One that is outside is negative. */
typedef struct neighbours {
    int offsets[3][2];
    float parts[3];
} neighbours;

/* Callers pass a constant for `dtype` when it is a common type, so that it gets its own loop. */
HR_INLINE float blend_eight(const void *data, hr_dtype dtype, const neighbours *n, int channel_at,
                            float fill) {
    float taps[8];
    HR_UNROLL
    for (int k = 0; k < 8; k++) {
        int x = n->offsets[0][k & 1], y = n->offsets[1][k >> 1 & 1], z = n->offsets[2][k >> 2];
        taps[k] =
            (x | y | z) < 0 ? fill : hr_load_value(data, (uint32_t)(x + y + z + channel_at), dtype);
    }
    float front = blend_four(taps[0], taps[1], taps[2], taps[3], n->parts[0], n->parts[1]);
    float back = blend_four(taps[4], taps[5], taps[6], taps[7], n->parts[0], n->parts[1]);
    return front + (back - front) * n->parts[2];
}

HR_INLINE void warp_voxels(const hr_volume_warp_job *job, hr_row_span span, hr_dtype dtype,
                           bool blends) {
    const hr_warp_job *warp = &job->warp;
    const hr_image_view in = warp->input, out = warp->output;
    const int extents[] = {in.width, in.height, job->depth};
    const int strides[] = {in.pixel_stride, in.row_stride, job->slice_stride};
    const void *input = warp->base.input[0];
    void *output = warp->base.output[0];
    const bool clamps = warp->border == HR_BORDER_CLAMP;
    double starts[3], slopes[3];
    HR_UNROLL
    for (int d = 0; d < 3; d++) {
        slopes[d] = warp->matrix[d][0];
        starts[d] = slopes[d] * 0.5 + warp->matrix[d][1] * (span.row + 0.5) + warp->matrix[d][2] -
                    (blends ? 0.5 : 0);
    }
    HR_SPAN_FOR (i, span, span.begin, span.end) {
        neighbours n;
        HR_UNROLL
        for (int d = 0; d < 3; d++) {
            warp_place place = place_of(starts[d] + slopes[d] * (int)i);
            n.parts[d] = place.part;
            HR_UNROLL
            for (int k = 0; k < 2; k++) {
                int inside = hr_clamp(place.index + k, 0, extents[d] - 1);
                n.offsets[d][k] = clamps || inside == place.index + k ? inside * strides[d] : -1;
            }
        }
        const int x = n.offsets[0][0], y = n.offsets[1][0], z = n.offsets[2][0];
        uint32_t at = span.row * (uint32_t)out.row_stride + (uint32_t)(i * out.pixel_stride);
        for (int c = 0; c < in.channels; c++, at += (uint32_t)out.channel_stride) {
            float fill = warp->fill[hr_min(c, HR_IMAGE_CHANNEL_VALUES - 1)];
            if (blends)
                hr_store_value(output, at, out.dtype,
                               blend_eight(input, dtype, &n, c * in.channel_stride, fill));
            else if ((x | y | z) < 0)
                hr_store_value(output, at, out.dtype, fill);
            else if (dtype == out.dtype)
                hr_copy_element(output, at, input, (uint32_t)(x + y + z + c * in.channel_stride),
                                hr_dtype_size(dtype));
            else
                hr_convert_any(output, at, out.dtype, input,
                               (uint32_t)(x + y + z + c * in.channel_stride), dtype);
        }
    }
}

HR_INLINE void warp_volume_span(const hr_volume_warp_job *job, hr_row_span span) {
    const hr_dtype dtype = job->warp.input.dtype;
    if (job->warp.filter == HR_FILTER_NEAREST)
        warp_voxels(job, span, dtype, false);
    else if (dtype == HR_FLOAT32)
        warp_voxels(job, span, HR_FLOAT32, true);
    else
        warp_voxels(job, span, dtype, true);
}

HR_INLINE hr_rows volume_rows(const hr_volume_warp_job *job) {
    const hr_image_view *out = &job->warp.output;
    return hr_rows_of(out->channels ? (uint32_t)out->height : 0, (uint32_t)out->width);
}

HR_SPAN_PASS_WITH(hr_volume_warp_pass, hr_volume_warp_job, 128, volume_rows, warp_volume_span);

#ifndef __CUDACC__
const hr_kernel hr_volume_warp_kernel = {.job_size = sizeof(hr_volume_warp_job),
                                         .passes = {&hr_volume_warp_pass}};
#endif
