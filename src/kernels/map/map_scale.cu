/* Running a map that only casts or scales, between bytes and floats. */
#include "kernels/map/map.h"
#include "kernels/map/strips.h"

/* On the CPU, one call can convert a whole span of bytes. Returns whether it has. */
HR_INLINE bool scale_bytes_at_once(hr_instruction in, const uint8_t *input, void *output,
                                   hr_row_span span) {
#ifndef __CUDACC__
    int at = span.begin, count = span.end - span.begin;
    if (count >= HR_LEAST_DISPATCHED_STRIP && in.result_type == HR_UINT8) {
        hr_strip_dispatch.scale_bytes((uint8_t *)output + at, input + at, count, in.times, in.plus);
        return true;
    }
    if (count >= HR_LEAST_DISPATCHED_STRIP && in.operation == HR_CAST) {
        hr_strip_dispatch.bytes_to_floats((float *)output + at, input + at, count);
        return true;
    }
#endif
    return false;
}

HR_INLINE void scale_span(const hr_map_job *job, hr_row_span span) {
    const hr_instruction in = job->instructions[0];
    const hr_dtype from = job->input_types[0] == HR_UINT8 ? HR_UINT8 : HR_FLOAT32;
    const hr_dtype to = in.result_type == HR_UINT8 ? HR_UINT8 : HR_FLOAT32;
    const void *input = job->base.input[0];
    void *output = job->base.output[0];
    if (from == HR_UINT8 && scale_bytes_at_once(in, (const uint8_t *)input, output, span))
        return;
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        float values[HR_STRIP_ITEMS];
        hr_load_strip(values, span, length, input, (size_t)first, from);
        if (in.operation == HR_SCALE)
            HR_WHOLE_STRIP_FOR (item, i, span, length)
                values[item] = in.plus + in.times * values[item];
        hr_store_strip(values, span, length, output, (size_t)first, to);
    }
}

HR_INLINE hr_rows scaled_rows(const hr_map_job *job) {
    return hr_rows_of(job->method == HR_MAP_SCALE, job->count);
}

HR_SPAN_PASS(hr_map_scale_pass, hr_map_job, scaled_rows, scale_span);
