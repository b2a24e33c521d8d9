#include "ops/geometry/volume.h"

#include "kernels/image/resample.h"
#include "ops/tensor/axes.h"

const hr_layouts hr_volume_layouts = {
    "an image (HWC, CHW or HW), a volume (DHWC, CDHW or DHW)",
    (const char *const[]){"HWC", "CHW", "HW", "DHWC", "CDHW", "DHW", "CFHW", "CFDHW", NULL}};

static int find_depth_axis(const char *layout) {
    const char *letter = strchr(layout, strchr(layout, 'D') ? 'D' : 'F');
    return letter ? (int)(letter - layout) : -1;
}

/* Its frames are not contiguous, so the framework cannot hand them over one at a time. */
static bool is_planar_clip(const char *layout) {
    return hr_same_layout(layout, "CFDHW");
}

hr_depth hr_depth_of(const hr_tensor *sample) {
    hr_depth depth = {find_depth_axis(sample->layout), hr_spatial_axes(sample) == 3};
    depth.extent = depth.size = depth.place < 0 ? 1 : (int)sample->shape[depth.place];
    hr_image_axis_set_window(&depth.axis, depth.extent, 0, depth.size, false);
    return depth;
}

int hr_slice_stride(const hr_tensor *sample) {
    return (int)hr_extent_of(sample, find_depth_axis(sample->layout) + 1, sample->ndim);
}

hr_error *hr_shape_volume(const hr_call *call, hr_image_view *view, const char *layout, int depth) {
    const char *own = call->inputs[0]->layout;
    if (find_depth_axis(own) < 0)
        return hr_shape_image(call, view, layout);
    const char letter = own[find_depth_axis(own)];
    const bool is_clip = call->frames || is_planar_clip(own);
    layout = layout && *layout ? layout + (is_clip && *layout == 'F') : own;
    if (is_clip && letter == 'D' && is_planar_clip(layout))
        return hr_shape_slices(call, view, layout, depth);
    const char choices[][6] = {{'F', letter, 'H', 'W', 'C'},
                               {'F', 'C', letter, 'H', 'W'},
                               {'F', letter, 'C', 'H', 'W'},
                               {'F', letter, 'H', 'W'}};
    for (size_t i = 0; i < HR_COUNT_OF(choices) - (view->channels != 1); i++)
        if (strcmp(layout, choices[i] + 1) == 0)
            return hr_shape_slices(call, view, choices[i] + !is_planar_clip(own), depth);
    return hr_fail(HR_ERROR_ARGUMENT, "the output layout must be %s, %s or %s, not \"%s\"",
                   choices[0] + 1, choices[1] + 1, choices[2] + 1, layout);
}

/* Whether resampling would give each index the value of one input index, inside the input. */
static bool only_shifts(const hr_image_axis *axis, int extent) {
    return axis->scale == 1 && axis->origin == floorf(axis->origin) && axis->origin >= 0 &&
           axis->origin + (float)axis->size <= (float)extent && axis->filter != HR_FILTER_GAUSSIAN;
}

static void drop_idle_filter(hr_image_axis *axis, int extent) {
    if (only_shifts(axis, extent))
        hr_drop_filter(axis);
}

static void drop_idle_resampling(hr_image_job *job, hr_depth *depth) {
    if (depth->resamples)
        drop_idle_filter(&depth->axis, depth->extent);
    drop_idle_filter(&job->y, job->input.height);
    drop_idle_filter(&job->x, job->input.width);
    if (depth->axis.taps <= 1 && job->resampled_dtype == job->input.dtype &&
        only_shifts(&job->y, job->input.height) && only_shifts(&job->x, job->input.width)) {
        job->resamples = false;
        job->y.start += (int)job->y.origin;
        job->x.start += (int)job->x.origin;
    }
}

/* Gives the first input slice that the job for output slice `index` reads. */
static int aim_at_slices(hr_image_job *job, const hr_depth *depth, hr_taps taps, int index) {
    const hr_image_axis *axis = &depth->axis;
    if (depth->extends)
        return hr_border_index(axis->start + axis->step * index, depth->extent, depth->border);
    if (index < axis->begin || index >= axis->end) {
        job->y.begin = job->y.end = 0;
        return 0;
    }
    if (!depth->resamples)
        return axis->start + axis->step * index;
    hr_compute_taps(axis, depth->extent, index, false, taps);
    if (axis->taps > 1) {
        job->slice_taps = axis->taps;
        job->base.constants = (const float *)taps.weights + (size_t)index * taps.stride;
        job->base.constant_bytes = (size_t)axis->taps * sizeof(float);
    }
    return taps.first[index];
}

hr_error *hr_split_image_job(const hr_call *call, hr_image_job *job, const hr_depth *given,
                             int axis) {
    hr_depth depth = *given;
    hr_taps taps = {0};
    if (job->resamples)
        drop_idle_resampling(job, &depth);
    HR_TRY(hr_split_into_slices(call, &hr_image_kernel, job, axis));
    if (depth.resamples) {
        char *memory;
        HR_TRY(hr_call_allocate(call, hr_taps_bytes(&depth.axis, depth.size), (void **)&memory));
        taps = hr_taps_at(memory, &depth.axis, depth.size);
    }
    size_t slice_bytes = (size_t)job->slice_stride * (size_t)hr_dtype_size(job->input.dtype);
    for (int i = 0; i < depth.size; i++)
        call->jobs->offsets[i].input[0] =
            slice_bytes *
            (size_t)aim_at_slices((hr_image_job *)hr_job_in(call->jobs, i), &depth, taps, i);
    return NULL;
}

hr_error *hr_finish_image_job(const hr_call *call, hr_image_job *job, const hr_depth *depth,
                              const char *layout) {
    if (depth->place < 0)
        return hr_shape_image(call, &job->output, layout);
    if (!depth->extent || depth->extent > HR_IMAGE_MAX_EXTENT)
        return hr_fail(HR_ERROR_DATA, "a volume must have from 1 to %d slices",
                       HR_IMAGE_MAX_EXTENT);
    HR_TRY(hr_shape_volume(call, &job->output, layout, depth->size));
    job->input_depth = depth->is_spatial ? depth->extent : 0;
    const hr_tensor *input = call->inputs[0], *output = call->outputs[0];
    job->slice_stride = hr_slice_stride(input);
    HR_TRY(hr_split_image_job(call, job, depth, find_depth_axis(output->layout)));
    if (!is_planar_clip(input->layout))
        return NULL;
    return hr_repeat_jobs(call, input->shape[1], hr_axis_stride(input, 1),
                          hr_axis_stride(output, is_planar_clip(output->layout)));
}
