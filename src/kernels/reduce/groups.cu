#include "kernels/reduce/groups.h"

#include "kernels/elementwise.h"

enum {
    MEMBERS_PER_PART = 128,
    /* A tile is read as rows of whole pixels, and each thread keeps to one column. */
    GROUP_TILE_WIDTH = 256,
    GROUP_TILE_ROWS = 128,
    GROUP_ROWS_AT_ONCE = 8,
};

HR_INLINE uint32_t count_group_parts(const hr_groups_job *job) {
    return job->inner ? 0 : job->groups * job->parts;
}

/* Parts interleave, so that neighbouring threads read neighbouring elements. */
HR_INLINE void measure_part(const hr_groups_job *job, uint32_t index) {
    ((hr_totals *)job->base.scratch)[index] =
        hr_measure_members(job, index / job->parts, index % job->parts, job->parts);
}

HR_EACH_PASS(hr_groups_pass, hr_groups_job, count_group_parts, measure_part);

typedef struct column_totals {
    double totals[2][GROUP_TILE_WIDTH];
} column_totals;

/* Callers pass constants for `rows`, `from` and `measure`, so that each case gets its own loop. */
HR_INLINE void measure_rows(column_totals *__restrict__ columns, const char *__restrict__ data,
                            size_t width, int rows, hr_dtype from, hr_measure measure) {
    HR_PARALLEL_FOR (i, width) {
        double first = columns->totals[0][i], second = columns->totals[1][i];
        HR_UNROLL
        for (size_t row = 0; row < (size_t)rows; row++) {
            double value = from == HR_UINT8 ? (double)((const uint8_t *)data)[row * width + i]
                                            : (double)((const float *)data)[row * width + i];
            first = hr_join_reals(measure, 0, first, value);
            second = hr_join_reals(measure, 1, second,
                                   measure == HR_MEASURE_MOMENTS ? value * value : value);
        }
        columns->totals[0][i] = first;
        columns->totals[1][i] = second;
    }
}

HR_INLINE void measure_columns(column_totals *columns, const char *data, int count, int width,
                               hr_dtype from, hr_measure measure) {
    size_t size = (size_t)hr_dtype_size(from);
    int done = 0;
    for (; done + GROUP_ROWS_AT_ONCE * width <= count; done += GROUP_ROWS_AT_ONCE * width)
        measure_rows(columns, data + done * size, (size_t)width, GROUP_ROWS_AT_ONCE, from, measure);
    for (; done < count; done += width)
        measure_rows(columns, data + done * size, (size_t)hr_min(width, count - done), 1, from,
                     measure);
}

HR_INLINE uint32_t members_per_tile(const hr_groups_job *job) {
    return GROUP_TILE_WIDTH / job->inner * GROUP_TILE_ROWS;
}

HR_INLINE uint32_t count_group_tiles(const hr_groups_job *job) {
    return job->inner ? job->groups / job->inner * job->parts : 0;
}

HR_INLINE void measure_tile(const hr_groups_job *job, uint32_t tile, column_totals *columns) {
    uint32_t inner = job->inner, outer = tile / job->parts, part = tile % job->parts;
    uint32_t member = part * members_per_tile(job);
    int width = (int)(GROUP_TILE_WIDTH / inner * inner);
    int count = hr_min((int)(job->group_size - member), (int)members_per_tile(job)) * (int)inner;
    const char *data =
        (const char *)job->base.input[0] +
        (size_t)(outer * job->group_size + member) * inner * hr_dtype_size(job->from);
    hr_measure measure = job->measure;
    HR_PARALLEL_FOR (i, width)
        for (int k = 0; k < 2; k++)
            columns->totals[k][i] = hr_no_totals(measure).reals[k];
    if (job->from == HR_UINT8 && measure == HR_MEASURE_MOMENTS)
        measure_columns(columns, data, count, width, HR_UINT8, HR_MEASURE_MOMENTS);
    else if (job->from == HR_UINT8)
        measure_columns(columns, data, count, width, HR_UINT8, HR_MEASURE_EXTREMES);
    else if (measure == HR_MEASURE_MOMENTS)
        measure_columns(columns, data, count, width, HR_FLOAT32, HR_MEASURE_MOMENTS);
    else
        measure_columns(columns, data, count, width, HR_FLOAT32, HR_MEASURE_EXTREMES);
    hr_barrier();
    HR_PARALLEL_FOR (i, 2 * inner) {
        /* NOLINTNEXTLINE(*uninitialized.Assign): `width` is at least `inner` */
        double total = columns->totals[i % 2][i / 2];
        for (uint32_t column = i / 2 + inner; column < (uint32_t)width; column += inner)
            total = hr_join_reals(measure, (int)(i % 2), total, columns->totals[i % 2][column]);
        ((hr_totals *)job->base.scratch)[(outer * inner + i / 2) * job->parts + part].reals[i % 2] =
            total;
    }
}

HR_WIDE_PASS(hr_group_tiles_pass, hr_groups_job, column_totals, GROUP_TILE_WIDTH, 40,
             count_group_tiles, measure_tile);

#ifndef __CUDACC__
#include "tensor/tensor.h"

void hr_groups_job_init(hr_groups_job *job, const hr_tensor *input, unsigned reduced,
                        hr_measure measure, const hr_tensor *const tables[2]) {
    job->from = input->dtype;
    job->measure = measure;
    job->count = (uint32_t)hr_tensor_elements(input);
    job->groups = job->group_size = 1;
    for (int d = 0; d < input->ndim; d++) {
        int32_t strides[HR_WALK_ARRAYS] = {hr_broadcast_stride(input, d)};
        for (int k = 0; k < 2; k++)
            strides[1 + k] = tables[k] ? hr_broadcast_stride(tables[k], d) : 0;
        hr_walk_add(reduced >> d & 1 ? &job->members : &job->firsts, input->shape[d], strides);
        *(reduced >> d & 1 ? &job->group_size : &job->groups) *= (uint32_t)input->shape[d];
    }
    if (measure == HR_MEASURE_NOTHING || job->group_size <= MEMBERS_PER_PART || !job->groups)
        return;
    uint32_t inner = (uint32_t)job->members.strides[0][0];
    bool has_tiles = job->members.ndim == 1 && inner <= GROUP_TILE_WIDTH &&
                     job->group_size * inner >= 4 * GROUP_TILE_WIDTH &&
                     (job->from == HR_UINT8 || job->from == HR_FLOAT32) &&
                     measure < HR_MEASURE_WHOLE_SUM;
    job->inner = has_tiles ? inner : 0;
    job->parts =
        hr_divide_up(job->group_size, has_tiles ? members_per_tile(job) : MEMBERS_PER_PART);
}
#endif
