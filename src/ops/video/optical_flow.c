#include "device/flow_engine.h"
#include "kernels/colour/colour.h"
#include "kernels/rearrange/flow.h"
#include "op/operator.h"

#include <inttypes.h>
#include <stdlib.h>

static const hr_parameter preset = HR_PARAMETER(
    FLOAT, "preset", "0 is the slowest and best search, 0.5 a medium one, and 1 the fastest.",
    .min = 0, .max = 1, .initial = HR_NUMBERS(0));
static const hr_parameter output_grid = HR_PARAMETER(
    INT, "output_grid",
    "Each vector stands for so many pixels a side: 1, 2 or 4. Turing GPUs have only 4.", .min = 1,
    .max = 4, .initial = HR_NUMBERS(4));
static const hr_parameter hint_grid = HR_PARAMETER(
    INT, "hint_grid", "The same for the hints: 1, 2, 4 or 8, and no less than `output_grid`.",
    .min = 1, .max = 8, .initial = HR_NUMBERS(4));
static const hr_parameter temporal_hints = HR_PARAMETER(
    BOOL, "enable_temporal_hints", "Within a clip, each search starts from the vectors before.",
    .initial = HR_NUMBERS(0));
static const hr_parameter external_hints =
    HR_PARAMETER(BOOL, "enable_external_hints",
                 "The search starts from the vectors of a second input, which is like the output, "
                 "but on `hint_grid`.",
                 .initial = HR_NUMBERS(0));
static const hr_parameter image_type =
    HR_PARAMETER(INT, "image_type", "`types.RGB`, `BGR` or `GRAY`.", .max = HR_COLOUR_YCBCR,
                 .initial = HR_NUMBERS(HR_COLOUR_RGB));

/* The engine is kept for as long as the frames' size stays the same. */
typedef struct shared_engine {
    pthread_mutex_t lock;
    hr_flow_settings settings;
    hr_flow_engine *engine;
} shared_engine;

typedef struct flow_job {
    hr_job base;
    shared_engine *shared;
    hr_flow_settings settings;
    hr_flow_move frame_move;
    int pairs;
    int first_hint;
    bool uses_temporal_hints;
} flow_job;

static hr_error *check(const hr_call *call) {
    const int grid = hr_integer(call, &output_grid), hints = hr_integer(call, &hint_grid);
    if (grid & (grid - 1) || hints & (hints - 1))
        return hr_fail(HR_ERROR_ARGUMENT, "`output_grid` and `hint_grid` must be powers of 2");
    if (hr_flag(call, &external_hints) != (call->input_count == 2))
        return hr_fail(HR_ERROR_ARGUMENT, "`enable_external_hints` and a second input go together");
    if (hr_flag(call, &external_hints) && hints < grid)
        return hr_fail(HR_ERROR_ARGUMENT, "`hint_grid` may not be less than `output_grid`");
    if (hr_integer(call, &image_type) == HR_COLOUR_YCBCR)
        return hr_fail(HR_ERROR_ARGUMENT, "`image_type` must be RGB, BGR or GRAY");
    return NULL;
}

static hr_error *create(const hr_call *call, hr_setup setup, void **state) {
    shared_engine *shared = *state = malloc(sizeof *shared);
    if (!shared)
        return hr_out_of_memory();
    *shared = (shared_engine){PTHREAD_MUTEX_INITIALIZER};
    return NULL;
}

static void destroy(void *state) {
    hr_flow_engine_close(((shared_engine *)state)->engine);
    free(state);
}

static hr_tensor field_of(const flow_job *job, int grid) {
    return (hr_tensor){.dtype = HR_FLOAT32,
                       .ndim = 4,
                       .shape = {job->pairs, (job->settings.height + grid - 1) / grid,
                                 (job->settings.width + grid - 1) / grid, 2},
                       .layout = "FHWC"};
}

/* As in DALI, there may be hints for every frame, of which the first frame's are not used. */
static hr_error *check_hints(const hr_tensor *hints, flow_job *job) {
    const hr_tensor wanted = field_of(job, job->settings.hint_grid);
    job->first_hint = hints->ndim == 4 && hints->shape[0] == job->pairs + 1;
    if (hints->dtype == HR_FLOAT32 && hints->ndim == 4 &&
        hints->shape[0] == job->pairs + job->first_hint &&
        memcmp(hints->shape + 1, wanted.shape + 1, 3 * sizeof *wanted.shape) == 0)
        return NULL;
    return hr_fail(HR_ERROR_DATA,
                   "the hints must be float32, of shape (%d, %" PRId64 ", %" PRId64 ", 2)",
                   job->pairs, wanted.shape[1], wanted.shape[2]);
}

static hr_error *prepare(const hr_call *call, void *opaque) {
    flow_job *job = opaque;
    const hr_tensor *clip = call->inputs[0];
    const hr_colour colour = (hr_colour)hr_integer(call, &image_type);
    const int channels = colour == HR_COLOUR_GRAY ? 1 : 3;
    if (clip->dtype != HR_UINT8 || clip->ndim != 4 ||
        (*clip->layout && strcmp(clip->layout, "FHWC") != 0) || clip->shape[0] < 2 ||
        !clip->shape[1] || !clip->shape[2] || clip->shape[3] != channels)
        return hr_fail(HR_ERROR_DATA, "expected uint8 FHWC, with 2 or more frames and %d channel%s",
                       channels, channels == 1 ? "" : "s");
    const double speed = hr_number(call, &preset);
    job->shared = (shared_engine *)call->state;
    job->settings =
        (hr_flow_settings){(int)clip->shape[2], (int)clip->shape[1], hr_integer(call, &output_grid),
                           call->input_count == 2 ? hr_integer(call, &hint_grid) : 0,
                           speed < 0.375  ? HR_FLOW_SLOW
                           : speed < 0.75 ? HR_FLOW_MEDIUM
                                          : HR_FLOW_FAST};
    job->frame_move = channels == 1             ? HR_GRAY_TO_ENGINE
                      : colour == HR_COLOUR_BGR ? HR_BGR_TO_ENGINE
                                                : HR_RGB_TO_ENGINE;
    job->pairs = (int)clip->shape[0] - 1;
    job->uses_temporal_hints = hr_flag(call, &temporal_hints);
    const hr_tensor field = field_of(job, job->settings.grid);
    hr_shape_like(call->outputs[0], &field);
    return job->settings.hint_grid ? check_hints(call->inputs[1], job) : NULL;
}

/* The job that moves item `index` of a tensor to or from the engine's buffer for `role`. */
static hr_flow_move_job describe_move(const flow_job *job, hr_flow_role role, int index) {
    const hr_flow_settings *s = &job->settings;
    const hr_flow_buffer buffer = hr_flow_engine_buffer(job->shared->engine, role);
    const bool is_frame = role < HR_FLOW_VECTORS, is_hint = role == HR_FLOW_HINTS;
    const hr_tensor field = field_of(job, is_frame ? 1 : is_hint ? s->hint_grid : s->grid);
    const size_t item_bytes = !is_frame                              ? 2 * sizeof(float)
                              : job->frame_move == HR_GRAY_TO_ENGINE ? 1
                                                                     : 3;
    const size_t offset = (size_t)(index * field.shape[1] * field.shape[2]) * item_bytes;
    hr_flow_move_job move = {.move = is_frame  ? job->frame_move
                                     : is_hint ? HR_HINTS_TO_ENGINE
                                               : HR_VECTORS_FROM_ENGINE,
                             .rows = (uint32_t)field.shape[1],
                             .columns = (uint32_t)field.shape[2],
                             .pitch = buffer.pitch};
    const bool is_result = role == HR_FLOW_VECTORS;
    move.base.input[0] = is_result ? buffer.data : (const char *)job->base.input[is_hint] + offset;
    move.base.output[0] = is_result ? (char *)job->base.output[0] + offset : buffer.data;
    return move;
}

static hr_error *find_flow(const flow_job *job, hr_workspace *workspace, int pair) {
    const int count = job->settings.hint_grid ? 3 : 2;
    hr_flow_move_job moves[] = {describe_move(job, HR_FLOW_VECTORS, pair),
                                describe_move(job, HR_FLOW_REFERENCE, pair),
                                describe_move(job, HR_FLOW_FRAME, pair + 1),
                                {}};
    if (job->settings.hint_grid)
        moves[3] = describe_move(job, HR_FLOW_HINTS, job->first_hint + pair);
    hr_job *jobs[] = {&moves[0].base, &moves[1].base, &moves[2].base, &moves[3].base};
    HR_TRY(hr_workspace_launch(workspace, &hr_flow_move_kernel, jobs + 1, count));
    HR_TRY(hr_flow_engine_run(job->shared->engine, workspace->stream,
                              job->uses_temporal_hints && pair));
    return hr_workspace_launch(workspace, &hr_flow_move_kernel, jobs, 1);
}

static hr_error *set_up_engine(const flow_job *job, hr_device *device) {
    shared_engine *shared = job->shared;
    if (shared->engine && memcmp(&shared->settings, &job->settings, sizeof job->settings) == 0)
        return NULL;
    hr_flow_engine *engine = NULL;
    hr_error *error = hr_flow_engine_open(device, &job->settings, &engine);
    hr_flow_engine_close(error ? engine : shared->engine);
    if (!error) {
        shared->settings = job->settings;
        shared->engine = engine;
    }
    return error;
}

/* The engine's buffers are free for the next clip, of any batch, when this returns. */
static hr_error *run_clip(const flow_job *job, hr_workspace *workspace) {
    pthread_mutex_lock(&job->shared->lock);
    hr_error *error = set_up_engine(job, workspace->device);
    for (int pair = 0; !error && pair < job->pairs; pair++)
        error = find_flow(job, workspace, pair);
    hr_error *unfinished = hr_workspace_wait(workspace);
    pthread_mutex_unlock(&job->shared->lock);
    hr_error_free(error ? unfinished : NULL);
    return error ? error : unfinished;
}

static hr_error *run_on_gpu(const hr_batch_call *call) {
    for (int i = 0; i < call->count; i++) {
        hr_error *error =
            call->jobs[i] ? run_clip((const flow_job *)call->jobs[i], call->workspace) : NULL;
        if (error && hr_error_kind_of(error) != HR_ERROR_DATA)
            return error;
        if (error)
            call->faults[i] = error;
    }
    return NULL;
}

static hr_error *refuse_cpu(const void *job) {
    return hr_fail(HR_ERROR_DEVICE, "it needs a GPU, whose optical flow engine does the work");
}

static const hr_decoder engine = {sizeof(flow_job), NULL, refuse_cpu, run_on_gpu};

const hr_operator hr_op_optical_flow = {
    .name = "optical_flow",
    .help =
        "Finds, for each frame of a clip but the first, where its parts were in the frame before. "
        "The result is float32 FHWC, with x and y in pixels. The GPU's optical flow engine does "
        "the work, so there is no CPU form, and GPUs of different generations may differ.",
    .devices = HR_ON_GPU,
    .min_inputs = 1,
    .max_inputs = 2,
    .outputs = 1,
    .kind = HR_KIND_DECODER,
    .parameters = HR_PARAMETERS(&preset, &output_grid, &hint_grid, &temporal_hints, &external_hints,
                                &image_type),
    .check = check,
    .create = create,
    .destroy = destroy,
    .prepare = prepare,
    .decoder = &engine,
};
