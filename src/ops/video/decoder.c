#include "ops/video/decoding.h"

#include <inttypes.h>

#define STEP_FIELDS(least) HR_PER_SAMPLE, .min = (least), .max = INT32_MAX

static const hr_parameter frames =
    HR_PARAMETER(INT, "frames", "The numbers of the frames to give, in any order, from 0.",
                 STEP_FIELDS(0), .max_count = HR_MAX_CLIP_FRAMES);
static const hr_parameter times = HR_PARAMETER(
    FLOAT, "times", "Gives the frames that are showing so many seconds after the first begins.",
    STEP_FIELDS(0), .max_count = HR_MAX_CLIP_FRAMES);
static const hr_parameter start_frame = HR_PARAMETER(INT, "start_frame", "The first frame to give.",
                                                     STEP_FIELDS(0), .initial = HR_NUMBERS(0));
static const hr_parameter end_frame = HR_PARAMETER(
    INT, "end_frame", "The frame to stop before. The default is the video's end.", STEP_FIELDS(0));
static const hr_parameter sequence_length =
    HR_PARAMETER(INT, "sequence_length", "How many frames to give, in place of `end_frame`.",
                 HR_PER_SAMPLE, HR_CLIP_LENGTH_RANGE);
static const hr_parameter stride = HR_PARAMETER(INT, "stride", "Takes every so many frames.",
                                                STEP_FIELDS(1), .initial = HR_NUMBERS(1));
static const hr_parameter sampling = HR_PARAMETER(
    STRING, "sampling",
    "Where `sequence_length` frames start: `fixed` at `start_frame`, `random` anywhere that they "
    "fit, `even` so that they are in the middle, or `keyframe` at a random keyframe.",
    .choices = HR_CHOICES("fixed", "random", "even", "keyframe"));
static const hr_parameter pad_mode = HR_PARAMETER(
    STRING, "pad_mode", "For frames past the end: `none` leaves them out, " HR_PAD_MODE_HELP,
    HR_PAD_MODE_FIELDS("constant", "none"));

static hr_pad_mode read_padding(const hr_call *call) {
    int choice = hr_integer(call, &pad_mode);
    return (hr_pad_mode)(choice > HR_PAD_CONSTANT ? choice : !choice);
}

static hr_error *check(const hr_call *call) {
    const hr_parameter *const ranges[] = {&start_frame, &end_frame, &sequence_length, &stride};
    for (size_t i = 0; i < HR_COUNT_OF(ranges); i++) {
        HR_TRY(hr_exclusive(call, &frames, ranges[i]));
        HR_TRY(hr_exclusive(call, &times, ranges[i]));
    }
    HR_TRY(hr_exclusive(call, &frames, &times));
    HR_TRY(hr_exclusive(call, &times, &hr_frame_rate));
    HR_TRY(hr_exclusive(call, &end_frame, &sequence_length));
    int ways = hr_flag(call, &sampling) + hr_flag(call, &hr_uniform_sample);
    if (ways && (ways + hr_given(call, &start_frame) > 1 || !hr_given(call, &sequence_length)))
        return hr_fail(HR_ERROR_ARGUMENT, "`sampling` and `uniform_sample` need `sequence_length`, "
                                          "and go neither together nor with `start_frame`");
    return hr_check_clip_format(call);
}

/* Steps from `start` on, `stride` apart, or else those of a list. */
typedef struct selection {
    int64_t start, stride, length;
    const hr_parameter *list;
} selection;

static hr_error *select_range(const hr_call *call, const hr_timeline *line, selection *chosen) {
    int64_t gap = hr_integer(call, &stride), length = hr_integer(call, &sequence_length);
    int64_t start = hr_integer(call, &start_frame), end = line->steps;
    hr_clip_draw draw = {hr_integer(call, &sampling), 0, 1, hr_random_unit(call->random, 0)};
    if (draw.sampling)
        start = hr_choose_start(line, (length - 1) * gap + 1, draw);
    if (start >= line->steps)
        return hr_fail(HR_ERROR_DATA,
                       "`start_frame` is %" PRId64 ", but the video has %" PRId64 " frames", start,
                       line->steps);
    if (length || hr_given(call, &end_frame))
        end = length ? start + length * gap : hr_integer(call, &end_frame);
    if (end <= start)
        return hr_fail(HR_ERROR_ARGUMENT, "`end_frame` must be above `start_frame`");
    if (read_padding(call) == HR_PAD_NONE && end > line->steps)
        end = line->steps;
    *chosen = (selection){start, gap, (end - start + gap - 1) / gap};
    return NULL;
}

static hr_error *select_steps(const hr_call *call, const hr_timeline *line, selection *chosen) {
    const hr_parameter *list = hr_given(call, &times) ? &times : &frames;
    if (hr_given(call, list))
        *chosen = (selection){.length = hr_count(call, list), .list = list};
    else if (hr_flag(call, &hr_uniform_sample))
        *chosen = (selection){.length = hr_integer(call, &sequence_length)};
    else
        HR_TRY(select_range(call, line, chosen));
    if (chosen->length < 1 || chosen->length > HR_MAX_CLIP_FRAMES)
        return hr_fail(HR_ERROR_DATA, "a clip has from 1 to %d frames, not %" PRId64,
                       HR_MAX_CLIP_FRAMES, chosen->length);
    return NULL;
}

/* Past the end, the frames are taken to go on at their mean rate. */
static int64_t step_at_time(const hr_video_facts *facts, double seconds) {
    int32_t frame = hr_frame_showing_at(facts, seconds);
    if (frame < facts->frame_count)
        return frame;
    return (int64_t)fmin(fmax(seconds / facts->duration * frame + 0.01, frame), INT32_MAX);
}

static int64_t step_at(const hr_call *call, const hr_timeline *line, selection chosen, int index) {
    if (chosen.list == &times)
        return step_at_time(line->facts, hr_number_at(call, &times, index));
    if (chosen.list)
        return (int64_t)hr_number_at(call, &frames, index);
    return chosen.stride ? chosen.start + index * chosen.stride
                         : hr_spread_step(line, index, chosen.length);
}

static hr_error *prepare_clip(const hr_call *call, hr_open_video *video, void *job) {
    const hr_video_facts *facts = &video->facts;
    hr_timeline line =
        hr_timeline_of(facts, 0, facts->frame_count, hr_number(call, &hr_frame_rate));
    hr_pad_mode padding = read_padding(call);
    selection chosen;
    int32_t *numbers;
    hr_bytes clip;
    HR_TRY(select_steps(call, &line, &chosen));
    HR_TRY(hr_call_allocate(call, (size_t)chosen.length * sizeof *numbers, (void **)&numbers));
    for (int i = 0; i < chosen.length; i++) {
        int64_t step = step_at(call, &line, chosen, i);
        if (step >= line.steps && padding == HR_PAD_NONE)
            return hr_fail(HR_ERROR_DATA,
                           "frame %" PRId64 " is asked for, but the video has %" PRId64
                           " frames, in %.3f seconds",
                           step, line.steps, facts->duration);
        numbers[i] = hr_frame_of_step(&line, step, padding);
    }
    HR_TRY(hr_make_clip(call, video, numbers, (int)chosen.length, &clip));
    return hr_decode_clip(call, clip, job);
}

static hr_error *prepare(const hr_call *call, void *job) {
    hr_bytes file;
    HR_TRY(hr_input_bytes(call, "a file's bytes", &file));
    return hr_with_video_bytes(call, file, prepare_clip, job);
}

const hr_operator hr_op_decoders_video = {
    .name = "decoders.video",
    .help =
        "Decodes frames of each video file to RGB, as FHWC. The default is all of them. `mixed` "
        "gives the same bytes, on the GPU.",
    .flags = HR_OP_RANDOM,
    .parameters = HR_PARAMETERS(&frames, &times, &start_frame, &end_frame, &sequence_length,
                                &stride, &sampling, &pad_mode, HR_VIDEO_PARAMETERS,
                                HR_HINT("affine"), HR_HINT("build_index")),
    .check = check,
    .prepare = prepare,
    HR_CLIP_DECODER,
};

/* A long video is fed once for a whole batch, as its first sample. */
static hr_error *prepare_from_first(const hr_call *call, void *job) {
    hr_call first = *call;
    hr_tensor video;
    hr_bytes file;
    HR_TRY(hr_batch_sample(call, 0, &video));
    first.inputs[0] = &video;
    HR_TRY(hr_input_bytes(&first, "a file's bytes", &file));
    return hr_with_video_bytes(call, file, prepare_clip, job);
}

const hr_operator hr_op_video_sequences = {
    .name = "_video_sequences",
    .help = "Decodes, for each sample, frames of the video that is the batch's first sample.",
    .parameters = HR_PARAMETERS(&start_frame, &sequence_length, &pad_mode, &hr_video_upright,
                                &hr_video_matrix, &hr_video_engine_codecs),
    .prepare = prepare_from_first,
    .batch = &hr_reaches_other_samples,
    HR_CLIP_DECODER,
};
