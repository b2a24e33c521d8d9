/* Checking one recorded step, and describing it as a job. */
#include "replay/plan.h"

#include "kernels/image/resample.h"

enum { MOST_WINDOW = 255, PILLOW_ARITHMETIC = 0, TORCH_ARITHMETIC, FLOAT_ARITHMETIC };

static const hr_filter filters[] = {HR_FILTER_NEAREST, HR_FILTER_LANCZOS3, HR_FILTER_TRIANGLE,
                                    HR_FILTER_CUBIC,   HR_FILTER_BOX,      HR_FILTER_HAMMING};

static hr_error *require(bool holds, const char *what) {
    return holds ? NULL : hr_fail(HR_ERROR_ARGUMENT, "%s", what);
}

static bool is_within(double number, double least, double most) {
    return number >= least && number <= most;
}

static hr_image_view view_of(const hr_replay_step *s) {
    return (hr_image_view){HR_UINT8,    s->height, s->width, s->channels, s->width * s->channels,
                           s->channels, 1};
}

static hr_image_view input_of(const hr_planned_step *step) {
    return view_of(step->inputs[0]->recorded);
}

static hr_error *require_data(const hr_planned_step *step, size_t bytes) {
    return require(step->recorded->data_bytes == bytes, "its data has the wrong size");
}

static hr_error *read_fill(const double *numbers, uint8_t fill[3]) {
    for (int c = 0; c < 3; c++) {
        HR_TRY(require(is_within(numbers[c], 0, 255), "its fill is not a level"));
        fill[c] = (uint8_t)numbers[c];
    }
    return NULL;
}

/* The GPU takes its files from pinned memory. */
static hr_error *make_decode(const hr_replay *replay, hr_planned_step *step) {
    const hr_replay_step *s = step->recorded;
    hr_decode_job *job = &step->job.decode;
    void *file = (void *)job->jpeg.base.constants;
    if (replay->on_gpu) {
        HR_TRY(hr_workspace_allocate(replay->workspace, s->data_bytes, &file));
        memcpy(file, job->jpeg.base.constants, s->data_bytes);
    }
    *job = (hr_decode_job){.file = {file, s->data_bytes},
                           .colour = s->channels == 1 ? HR_COLOUR_GRAY : HR_COLOUR_RGB,
                           .dtype = HR_UINT8,
                           .keeps_indices = s->numbers[0] != 0,
                           .window = {0, 0, s->height, s->width},
                           .output_bytes = step->bytes};
    hr_error *error = hr_image_read_header(job->file, &job->header);
    step->is_unreadable = error || job->header.height != s->height ||
                          job->header.width != s->width || job->header.dtype != HR_UINT8 ||
                          (job->keeps_indices && (!job->header.has_palette || s->channels != 1));
    hr_error_free(error);
    job->header.orientation = 1;
    if (!step->is_unreadable)
        hr_decode_job_choose_decoder(job, replay->on_gpu);
    job->jpeg.base.input[0] = file;
    return NULL;
}

static hr_pick_job *begin_pick(hr_planned_step *step, hr_pick_method method, hr_image_view input) {
    step->kernel = &hr_pick_kernel;
    step->job.pick =
        (hr_pick_job){step->job.base,        method,           input, view_of(step->recorded),
                      .channels = {0, 1, 2}, .element_size = 1};
    return &step->job.pick;
}

static hr_error *make_pixels(const hr_replay *replay, hr_planned_step *step) {
    begin_pick(step, HR_PICK_PATCH, view_of(step->recorded));
    return require_data(step, step->bytes);
}

static hr_error *make_window(const hr_replay *replay, hr_planned_step *step) {
    const hr_replay_step *s = step->recorded;
    const hr_image_view input = input_of(step);
    HR_TRY(require(is_within(s->numbers[0], 0, input.height - s->height) &&
                       is_within(s->numbers[1], 0, input.width - s->width),
                   "its window is not inside the image"));
    hr_image_job *job = &step->job.image;
    step->kernel = &hr_image_kernel;
    hr_image_job_init(job, input);
    hr_image_axis_set_window(&job->y, input.height, (int)s->numbers[0], s->height,
                             s->numbers[2] != 0);
    hr_image_axis_set_window(&job->x, input.width, (int)s->numbers[1], s->width,
                             s->numbers[3] != 0);
    job->output = view_of(s);
    return NULL;
}

static hr_error *make_orient(const hr_replay *replay, hr_planned_step *step) {
    const hr_replay_step *s = step->recorded;
    hr_image_view in = input_of(step);
    HR_TRY(require(is_within(s->numbers[0], 1, 8), "its orientation is not from 1 to 8"));
    const int orientation = (int)s->numbers[0];
    if (hr_orientation_transposes(orientation))
        in = (hr_image_view){HR_UINT8,        in.width,      in.height, in.channels,
                             in.pixel_stride, in.row_stride, 1};
    HR_TRY(require(in.height == s->height && in.width == s->width, "it has the wrong size"));
    hr_pick_job *job = begin_pick(step, HR_PICK_BYTES, in);
    if (hr_orientation_reverses_x(orientation)) {
        job->origin += (in.width - 1) * in.pixel_stride;
        job->input.pixel_stride = -in.pixel_stride;
    }
    if (hr_orientation_reverses_y(orientation)) {
        job->origin += (in.height - 1) * in.row_stride;
        job->input.row_stride = -in.row_stride;
    }
    return NULL;
}

static hr_error *make_pick(const hr_replay *replay, hr_planned_step *step) {
    const hr_replay_step *s = step->recorded;
    hr_pick_job *job = begin_pick(step, HR_PICK_INDEXED, input_of(step));
    HR_TRY(require_data(step, (size_t)(s->height + s->width) * sizeof(int32_t)));
    const int32_t *indices = job->base.constants;
    bool is_inside = true;
    for (int i = 0; i < s->height + s->width; i++)
        is_inside &=
            indices[i] >= -1 && indices[i] < (i < s->height ? job->input.height : job->input.width);
    HR_TRY(require(is_inside, "an index is outside the image"));
    return read_fill(s->numbers, job->fill);
}

static void set_resize_axis(hr_image_axis *axis, int extent, const double *numbers, int index,
                            int size) {
    const hr_filter filter = filters[(int)numbers[0]];
    const float from = (float)numbers[2 + index], to = (float)numbers[4 + index];
    if (numbers[1] == FLOAT_ARITHMETIC) {
        const float origin = (float)axis->kept_begin;
        hr_image_axis_set_resampling(axis, extent, origin + from, origin + to, size, filter, true);
        return;
    }
    hr_image_axis_set_pillow_resampling(axis, extent, from, to, size, filter);
    if (numbers[1] == TORCH_ARITHMETIC)
        hr_image_axis_round_as_torch(axis);
}

hr_error *hr_make_resize_job(hr_planned_step *step, hr_image_view input, hr_rect kept) {
    const hr_replay_step *s = step->recorded;
    const double *n = s->numbers;
    HR_TRY(require(is_within(n[0], 1, n[1] == FLOAT_ARITHMETIC ? 3 : 5) && is_within(n[1], 0, 2),
                   "it has no such filter"));
    HR_TRY(require(n[2] >= 0 && is_within(n[4], n[2] + 0.01, kept.right - kept.left) && n[3] >= 0 &&
                       is_within(n[5], n[3] + 0.01, kept.bottom - kept.top),
                   "its box is not inside the image"));
    hr_image_job *job = &step->job.image;
    step->kernel = &hr_image_kernel;
    hr_image_job_init(job, input);
    job->resamples = true;
    job->is_pillows = n[1] != FLOAT_ARITHMETIC;
    job->output = view_of(s);
    job->y = (hr_image_axis){.kept_begin = kept.top, .kept_end = kept.bottom};
    job->x = (hr_image_axis){.kept_begin = kept.left, .kept_end = kept.right};
    set_resize_axis(&job->x, input.width, n, 0, s->width);
    set_resize_axis(&job->y, input.height, n, 1, s->height);
    return NULL;
}

static hr_error *make_resize(const hr_replay *replay, hr_planned_step *step) {
    const hr_image_view input = input_of(step);
    return hr_make_resize_job(step, input, (hr_rect){0, 0, input.height, input.width});
}

static hr_error *make_warp(const hr_replay *replay, hr_planned_step *step) {
    const hr_replay_step *s = step->recorded;
    HR_TRY(require(s->numbers[0] == 0 || s->numbers[0] == 2 || s->numbers[0] == 3,
                   "it has no such filter"));
    step->kernel = &hr_pillow_warp_kernel;
    hr_pillow_warp_job *job = &step->job.warp;
    *job = (hr_pillow_warp_job){.input = input_of(step),
                                .output = view_of(s),
                                .is_projective = s->kind == HR_REPLAY_PERSPECTIVE,
                                .filter = filters[(int)s->numbers[0]]};
    for (int i = 0; i < 8; i++) {
        job->matrix[i] = s->numbers[4 + i];
        HR_TRY(require(is_within(job->matrix[i], -0x1p20, 0x1p20), "a coefficient is too large"));
    }
    return read_fill(s->numbers + 1, job->fill);
}

/* Reads through the step's table, if it has one. */
static hr_error *begin_look_up(hr_planned_step *step, int element_size) {
    const hr_replay_step *s = step->recorded;
    hr_pick_job *job =
        begin_pick(step, s->data_bytes ? HR_PICK_TABLE : HR_PICK_BYTES, input_of(step));
    job->element_size = element_size;
    bool keeps_bytes = !s->data_bytes && element_size == 1;
    return require_data(step, keeps_bytes ? 0 : (size_t)256 * (size_t)(s->channels * element_size));
}

static hr_error *make_table(const hr_replay *replay, hr_planned_step *step) {
    HR_TRY(begin_look_up(step, 1));
    hr_pick_job *job = &step->job.pick;
    for (int c = 0; c < job->output.channels; c++) {
        const double source = step->recorded->numbers[c];
        HR_TRY(require(is_within(source, 0, job->input.channels - 1),
                       "its input has no such channel"));
        job->channels[c] = (uint8_t)source;
    }
    return NULL;
}

static hr_error *make_adjust(const hr_replay *replay, hr_planned_step *step) {
    const hr_replay_step *s = step->recorded;
    const double *n = s->numbers;
    HR_TRY(require(is_within(n[0], HR_BRIGHTNESS, HR_TO_GRAY) &&
                       is_within(n[1], HR_PILLOW_FORMULAS, HR_TORCHVISION_2_FORMULAS),
                   "it has no such adjustment"));
    const hr_jitter_step adjustment = {(hr_adjustment)n[0], (float)n[2], (float)(1 - n[2])};
    const bool is_share = adjustment.kind == HR_HUE && (hr_formulas)n[1] != HR_PILLOW_FORMULAS;
    HR_TRY(require(fabs(n[2]) <= (is_share ? 0.5 : 1e6), "its amount is out of range"));
    HR_TRY(require(adjustment.kind == HR_TO_GRAY || input_of(step).channels == s->channels,
                   "it has the wrong number of channels"));
    step->kernel = &hr_jitter_kernel;
    step->job.jitter = (hr_jitter_job){.input = input_of(step),
                                       .output = view_of(s),
                                       .count = (uint32_t)(s->height * s->width),
                                       .formulas = (hr_formulas)n[1],
                                       .step_count = 1,
                                       .contrast_step = adjustment.kind == HR_CONTRAST ? 0 : -1,
                                       .steps = {adjustment}};
    return NULL;
}

static hr_error *make_equalize(const hr_replay *replay, hr_planned_step *step) {
    const hr_replay_step *s = step->recorded;
    const double most = (double)s->height * s->width - 1;
    HR_TRY(require(is_within(s->numbers[0], 0, most) && is_within(s->numbers[1], 0, most) &&
                       (s->kind == HR_REPLAY_AUTOCONTRAST || s->numbers[0] + s->numbers[1] == 0),
                   "it ignores too many pixels"));
    step->kernel = &hr_equalize_kernel;
    step->job.equalize = (hr_equalize_job){
        .view = view_of(s),
        .method = s->kind == HR_REPLAY_EQUALIZE ? HR_FLATTEN_AS_PILLOW : HR_STRETCH_AS_PILLOW,
        .ignored = {(uint32_t)s->numbers[0], (uint32_t)s->numbers[1]}};
    return NULL;
}

static hr_error *make_box_blur(const hr_replay *replay, hr_planned_step *step) {
    const hr_replay_step *s = step->recorded;
    const double *n = s->numbers;
    HR_TRY(require(is_within(n[0], 0, HR_MAX_BOX_RADIUS) && is_within(n[1], 0, HR_MAX_BOX_RADIUS) &&
                       is_within(n[2], 1, HR_MAX_BOX_SWEEPS / 2.0),
                   "its radius or its count is out of range"));
    hr_box_blur_job *job = &step->job.box_blur;
    step->kernel = &hr_box_blur_kernel;
    *job = (hr_box_blur_job){.height = s->height, .width = s->width, .channels = s->channels};
    for (int axis = 0; axis < 2; axis++)
        for (int i = 0; i < (int)n[2]; i++)
            job->sweeps[job->sweep_count++] = hr_box_sweep_of((float)n[axis], axis == 1);
    return NULL;
}

static hr_error *make_filter(const hr_replay *replay, hr_planned_step *step) {
    const hr_replay_step *s = step->recorded;
    const int side = s->data_bytes == 9 * sizeof(float) ? 3 : 5;
    step->kernel = &hr_pillow_filter_kernel;
    step->job.pillow_filter = (hr_pillow_filter_job){
        step->job.base, s->height, s->width, s->channels, side, (float)s->numbers[0]};
    return require_data(step, (size_t)side * side * sizeof(float));
}

static hr_error *make_convolve(const hr_replay *replay, hr_planned_step *step) {
    const hr_replay_step *s = step->recorded;
    HR_TRY(require(is_within(s->numbers[0], 1, MOST_WINDOW) &&
                       is_within(s->numbers[1], 1, MOST_WINDOW),
                   "its window is out of range"));
    const int down = (int)s->numbers[0], across = (int)s->numbers[1];
    step->kernel = &hr_filter_kernel;
    step->job.filter = (hr_filter_job){.base = step->job.base,
                                       .from = HR_UINT8,
                                       .to = HR_UINT8,
                                       .planes = 1,
                                       .height = s->height,
                                       .width = s->width,
                                       .channels = s->channels,
                                       .by_channels = hr_divisor_of((uint32_t)s->channels),
                                       .output_height = s->height,
                                       .output_width = s->width,
                                       .y_window = down,
                                       .x_window = across,
                                       .y_anchor = down / 2,
                                       .x_anchor = across / 2,
                                       .border = HR_BORDER_MIRROR,
                                       .is_separable = true};
    return require_data(step, (size_t)(down + across) * sizeof(float));
}

static hr_error *make_blend(const hr_replay *replay, hr_planned_step *step) {
    const hr_replay_step *s = step->recorded;
    HR_TRY(require(fabs(s->numbers[0]) <= 1e6 && fabs(s->numbers[1]) <= 1e6,
                   "its amount is out of range"));
    step->kernel = &hr_blend_kernel;
    step->job.blend = (hr_blend_job){.count = (uint32_t)step->bytes,
                                     .is_unsharp_mask = s->kind == HR_REPLAY_UNSHARP,
                                     .percent = (int)s->numbers[0],
                                     .threshold = (int)s->numbers[1],
                                     .share = (float)s->numbers[0]};
    return NULL;
}

/* Gives a view three strides, and says how many elements it then reaches over. */
static hr_error *read_strides(const double *strides, hr_image_view *view, double *reach) {
    int *fields[] = {&view->row_stride, &view->pixel_stride, &view->channel_stride};
    const int extents[] = {view->height, view->width, view->channels};
    *reach = 1;
    for (int i = 0; i < 3; i++) {
        HR_TRY(require(is_within(strides[i], 0, INT32_MAX), "a stride is out of range"));
        *fields[i] = (int)strides[i];
        *reach += (double)*fields[i] * (extents[i] - 1);
    }
    return NULL;
}

static hr_error *make_write(const hr_replay *replay, hr_planned_step *step) {
    const hr_replay_step *s = step->recorded;
    const double *n = s->numbers;
    hr_pick_job *job = &step->job.pick;
    HR_TRY(require(is_within(n[0], 0, replay->recording->output_count - 1), "no such output"));
    HR_TRY(require(n[1] == 1 || n[1] == 2 || n[1] == 4 || n[1] == 8, "no such element size"));
    double reach;
    if (s->kind == HR_REPLAY_STORE) {
        HR_TRY(begin_look_up(step, (int)n[1]));
    } else {
        begin_pick(step, HR_PICK_PATCH, view_of(s))->element_size = (int)n[1];
        HR_TRY(read_strides(n + 6, &job->input, &reach));
        HR_TRY(require(reach * n[1] <= (double)s->data_bytes, "its data is too short"));
    }
    HR_TRY(read_strides(n + 3, &job->output, &reach));
    const size_t output = (size_t)n[0];
    HR_TRY(
        require(is_within(n[2], 0, (double)replay->recording->output_bytes[output] / n[1] - reach),
                "it reaches outside its output"));
    job->base.output[0] = replay->outputs[output]->data + (size_t)n[2] * (size_t)n[1];
    step->bytes = 0;
    return NULL;
}

enum { KEEPS_SIZE = 1, KEEPS_CHANNELS = 2, KEEPS_SHAPE = KEEPS_SIZE | KEEPS_CHANNELS };

static const struct {
    hr_error *(*make)(const hr_replay *replay, hr_planned_step *step);
    int inputs;
    unsigned keeps;
} kinds[] = {
    [HR_REPLAY_DECODE] = {make_decode},
    [HR_REPLAY_PIXELS] = {make_pixels},
    [HR_REPLAY_WINDOW] = {make_window, 1, KEEPS_CHANNELS},
    [HR_REPLAY_ORIENT] = {make_orient, 1, KEEPS_CHANNELS},
    [HR_REPLAY_PICK] = {make_pick, 1, KEEPS_CHANNELS},
    [HR_REPLAY_RESIZE] = {make_resize, 1, KEEPS_CHANNELS},
    [HR_REPLAY_AFFINE] = {make_warp, 1, KEEPS_CHANNELS},
    [HR_REPLAY_PERSPECTIVE] = {make_warp, 1, KEEPS_CHANNELS},
    [HR_REPLAY_TABLE] = {make_table, 1, KEEPS_SIZE},
    [HR_REPLAY_ADJUST] = {make_adjust, 1, KEEPS_SIZE},
    [HR_REPLAY_EQUALIZE] = {make_equalize, 1, KEEPS_SHAPE},
    [HR_REPLAY_AUTOCONTRAST] = {make_equalize, 1, KEEPS_SHAPE},
    [HR_REPLAY_BOX_BLUR] = {make_box_blur, 1, KEEPS_SHAPE},
    [HR_REPLAY_FILTER] = {make_filter, 1, KEEPS_SHAPE},
    [HR_REPLAY_CONVOLVE] = {make_convolve, 1, KEEPS_SHAPE},
    [HR_REPLAY_BLEND] = {make_blend, 2, KEEPS_SHAPE},
    [HR_REPLAY_UNSHARP] = {make_blend, 2, KEEPS_SHAPE},
    [HR_REPLAY_STORE] = {make_write, 1, KEEPS_SHAPE},
    [HR_REPLAY_PATCH] = {make_write},
};

static hr_error *check_inputs(const hr_planned_step *step) {
    const hr_replay_step *s = step->recorded;
    const unsigned keeps = kinds[s->kind].keeps;
    if (s->kind == HR_REPLAY_PATCH)
        return require(!step->inputs[1], "it has two inputs");
    for (int i = 0; i < 2; i++) {
        const hr_planned_step *input = step->inputs[i];
        HR_TRY(require(!input == (i >= kinds[s->kind].inputs), "it has the wrong inputs"));
        if (!input)
            continue;
        const hr_replay_step *r = input->recorded;
        HR_TRY(require(input->bytes, "its input is no image"));
        HR_TRY(
            require((!(keeps & KEEPS_SIZE) || (r->height == s->height && r->width == s->width)) &&
                        (!(keeps & KEEPS_CHANNELS) || r->channels == s->channels),
                    "its input has another shape"));
    }
    return NULL;
}

hr_error *hr_make_replay_job(const hr_replay *replay, hr_planned_step *step) {
    const hr_recording *recording = replay->recording;
    const hr_replay_step *s = step->recorded;
    HR_TRY(require((size_t)s->kind < HR_COUNT_OF(kinds), "it is of no known kind"));
    HR_TRY(require(is_within(s->height, 1, HR_IMAGE_MAX_EXTENT) &&
                       is_within(s->width, 1, HR_IMAGE_MAX_EXTENT) &&
                       (s->channels == 1 || s->channels == 3) &&
                       (int64_t)s->height * s->width <= HR_DEFAULT_MAX_PIXELS,
                   "its result must have 1 or 3 channels, and from 1 to 2^28 pixels"));
    HR_TRY(require(s->data_at % 8 == 0 && s->data_at <= recording->data_bytes &&
                       s->data_bytes <= recording->data_bytes - s->data_at,
                   "its data is not aligned, or not in the recording"));
    HR_TRY(check_inputs(step));
    step->bytes = (size_t)s->height * (size_t)s->width * (size_t)s->channels;
    step->job.base = (hr_job){.constants = (const char *)recording->data + s->data_at,
                              .constant_bytes = s->data_bytes};
    return kinds[s->kind].make(replay, step);
}
