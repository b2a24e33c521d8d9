/* The readers of video. A reader's own step only fetches a clip's packets, which it may do on the
 * I/O queue. The steps that follow it decode them. */
#include "ops/geometry/resampling.h"
#include "ops/video/video_set.h"

#include <inttypes.h>

static const hr_parameter sequence_length = HR_PARAMETER(
    INT, "sequence_length", "How many frames a clip has.", HR_REQUIRED, HR_CLIP_LENGTH_RANGE);
static const hr_parameter stride =
    HR_PARAMETER(INT, "stride", "A clip takes every so many frames.", .min = 1, .max = INT32_MAX,
                 .initial = HR_NUMBERS(1));
static const hr_parameter step = HR_PARAMETER(
    INT, "step",
    "The frames from one window's start to the next. Below 1, it is `sequence_length` times "
    "`stride`.",
    .min = INT32_MIN, .max = INT32_MAX, .initial = HR_NUMBERS(-1));
static const hr_parameter sampling = HR_PARAMETER(
    STRING, "sampling",
    "`windows` gives a clip every `step` frames, and opens every file at the start to count them. "
    "The others give `clips_per_video`, and do not: `random` starts them anywhere, `even` spreads "
    "them evenly, and `keyframe` starts them at random keyframes, which is faster.",
    .choices = HR_CHOICES("windows", "random", "even", "keyframe"));
static const hr_parameter clips_per_video =
    HR_PARAMETER(INT, "clips_per_video", "How many clips `sampling` takes of a video in an epoch.",
                 .min = 1, .max = 1 << 16, .initial = HR_NUMBERS(1));
static const hr_parameter pad_mode = HR_PARAMETER(
    STRING, "pad_mode",
    "For a clip that passes the video's end: with `none` there is no such window, and a video that "
    "is too short for `sampling` is an error. " HR_PAD_MODE_HELP,
    HR_PAD_MODE_FIELDS("none", "constant"));
static const hr_parameter enable_frame_num = HR_PARAMETER(
    STRING, "enable_frame_num",
    "Adds an int32 output: `scalar` has the number of a clip's first frame, and `sequence` that of "
    "each, or -1 for padding. True stands for `scalar`.",
    .choices = HR_CHOICES("none", "scalar", "sequence"), .adds_outputs = 1);
static const hr_parameter enable_timestamps = HR_PARAMETER(
    BOOL, "enable_timestamps",
    "Adds a float64 output: each frame's seconds from the video's first, or -1 for padding.",
    .initial = HR_NUMBERS(0), .adds_outputs = 1);

/* Only the experimental reader has these. */
static const hr_parameter file_list_format =
    HR_PARAMETER(STRING, "file_list_format",
                 "Whether a list's starts and ends are `timestamps`, in seconds, or `frames`.",
                 .choices = HR_CHOICES("timestamps", "frames"));
static const hr_parameter file_list_rounding = HR_PARAMETER(
    STRING, "file_list_rounding",
    "Where a start or an end between two frames goes: `start_down_end_up`, `start_up_end_down`, "
    "`all_up` or `all_down`.",
    .choices = HR_CHOICES("start_down_end_up", "start_up_end_down", "all_up", "all_down"));

/* Only the others have these. */
static const hr_parameter file_list_frame_num =
    HR_PARAMETER(BOOL, "file_list_frame_num", "A list's starts and ends are frames, not seconds.",
                 .initial = HR_NUMBERS(0));
static const hr_parameter file_list_include_preceding_frame = HR_PARAMETER(
    BOOL, "file_list_include_preceding_frame",
    "Rounds a list's times outwards to frames, and not inwards.", .initial = HR_NUMBERS(0));
static const hr_parameter pad_sequences = HR_PARAMETER(
    BOOL, "pad_sequences", "The same as pad_mode=\"constant\".", .initial = HR_NUMBERS(0));
static const hr_parameter channels =
    HR_PARAMETER(INT, "channels", "It must be 3.", .min = 1, .max = 4, .initial = HR_NUMBERS(3));

enum { ONE_NUMBER = 1, EVERY_NUMBER = 2 };

/* What the arguments ask for. DALI's two readers differ in small ways, which these keep. */
typedef struct clip_rules {
    int64_t length, stride, step;
    int64_t span; /* of one clip */
    hr_pad_mode padding;
    bool is_experimental;
    bool ranges_are_frames, rounds_start_up, rounds_end_up;
} clip_rules;

static clip_rules read_rules(const hr_call *call, bool is_experimental) {
    enum { OUTWARDS, INWARDS, ALL_UP };
    clip_rules rules = {hr_integer(call, &sequence_length), hr_integer(call, &stride),
                        hr_integer(call, &step), .is_experimental = is_experimental};
    rules.step = rules.step > 0 ? rules.step : rules.length * rules.stride;
    rules.span = (rules.length - 1) * rules.stride + 1;
    rules.padding = hr_flag(call, &pad_sequences) ? HR_PAD_CONSTANT : hr_integer(call, &pad_mode);
    rules.ranges_are_frames =
        hr_flag(call, &file_list_format) || hr_flag(call, &file_list_frame_num);
    int rounding = hr_integer(call, &file_list_rounding);
    if (!is_experimental)
        rounding = hr_flag(call, &file_list_include_preceding_frame) && !rules.ranges_are_frames
                       ? OUTWARDS
                       : INWARDS;
    rules.rounds_start_up = rounding == INWARDS || rounding == ALL_UP;
    rules.rounds_end_up = rounding == OUTWARDS || rounding == ALL_UP;
    return rules;
}

/* A negative place counts from the video's end. */
static int32_t frame_of_place(const hr_video_facts *facts, double place, bool is_frame,
                              bool rounds_up) {
    if (place < 0)
        place += is_frame ? facts->frame_count : facts->duration;
    if (is_frame)
        return (int32_t)fmin(fmax(rounds_up ? ceil(place) : floor(place), 0), facts->frame_count);
    return rounds_up ? hr_frame_from(facts, place) : hr_frame_showing_at(facts, place);
}

/* An end of 0 is the video's own. */
static hr_timeline find_timeline(const hr_call *call, clip_rules rules, const hr_video_facts *facts,
                                 size_t index) {
    const hr_catalog *catalog = &((const hr_video_set *)call->state)->catalog;
    const double *range = catalog->ranges ? catalog->ranges[index] : (const double[]){0, 0};
    int32_t first = 0, end = facts->frame_count;
    if (range[0] != 0)
        first = frame_of_place(facts, range[0], rules.ranges_are_frames, rules.rounds_start_up);
    if (range[1] != 0)
        end = frame_of_place(facts, range[1], rules.ranges_are_frames, rules.rounds_end_up);
    return hr_timeline_of(facts, first, end, hr_number(call, &hr_frame_rate));
}

/* The experimental reader wants a whole stride after a window's last frame, and pads one window at
 * most. The other pads every window that starts inside the video. */
static int64_t count_windows(clip_rules rules, int64_t steps) {
    int64_t needed = rules.is_experimental ? rules.length * rules.stride : rules.span;
    int64_t whole = steps < needed ? 0 : (steps - needed) / rules.step + 1;
    int64_t begun = (steps + rules.step - 1) / rules.step;
    if (rules.padding == HR_PAD_NONE)
        return whole;
    return rules.is_experimental && begun > whole ? whole + 1 : begun;
}

static int64_t count_clips(const hr_call *call, const hr_video_facts *facts, size_t index,
                           const void *rules) {
    const clip_rules *given = rules;
    return count_windows(*given, find_timeline(call, *given, facts, index).steps);
}

static bool takes_windows(const hr_call *call) {
    return !hr_flag(call, &sampling) && !hr_flag(call, &hr_uniform_sample);
}

static int64_t count_outputs(const hr_call *call) {
    return 1 + hr_video_set_has_labels(call) + hr_flag(call, &enable_frame_num) +
           hr_flag(call, &enable_timestamps);
}

static hr_error *check(const hr_call *call) {
    bool is_sampled = hr_flag(call, &sampling);
    if (hr_integer(call, &channels) != 3)
        return hr_fail(HR_ERROR_ARGUMENT, "`channels` must be 3");
    if (is_sampled && (hr_flag(call, &hr_uniform_sample) || hr_integer(call, &step) > 0))
        return hr_fail(HR_ERROR_ARGUMENT, "`uniform_sample` and `step` do not go with `sampling`");
    if (!is_sampled && hr_integer(call, &clips_per_video) > 1)
        return hr_fail(HR_ERROR_ARGUMENT,
                       "`clips_per_video` needs a `sampling`, such as \"random\"");
    if (hr_flag(call, &pad_sequences))
        HR_TRY(hr_exclusive(call, &pad_sequences, &pad_mode));
    HR_TRY(hr_check_clip_format(call));
    return hr_check_video_set(call);
}

static hr_error *create(const hr_call *call, hr_setup setup, void **state, bool is_experimental) {
    HR_TRY(hr_create_video_set(call, setup, (hr_video_set **)state));
    hr_video_set *set = *state;
    int64_t samples = (int64_t)set->paths->count * hr_integer(call, &clips_per_video);
    if (takes_windows(call)) {
        clip_rules rules = read_rules(call, is_experimental);
        HR_TRY(hr_count_all_clips(call, setup, set, count_clips, &rules));
        samples = set->first_samples[set->paths->count];
    }
    return hr_start_reader(call, setup, samples, &set->reader);
}

typedef struct wanted_clip {
    clip_rules rules;
    size_t sample, video;
    int64_t number; /* among the video's clips */
} wanted_clip;

static hr_error *find_start(const hr_call *call, const wanted_clip *wanted, const hr_timeline *line,
                            int64_t *start) {
    const hr_video_set *set = call->state;
    const clip_rules *rules = &wanted->rules;
    if (set->first_samples) {
        const int64_t *firsts = set->first_samples + wanted->video;
        *start = wanted->number * rules->step;
        return count_windows(*rules, line->steps) == firsts[1] - firsts[0]
                   ? NULL
                   : hr_fail_changed(call->outputs[0]->source);
    }
    bool may_be_short = rules->padding != HR_PAD_NONE || hr_flag(call, &hr_uniform_sample);
    if (!line->steps)
        return hr_fail(HR_ERROR_DATA, "the part that the list gives has no frames");
    if (line->steps < rules->span && !may_be_short)
        return hr_fail(HR_ERROR_DATA,
                       "it has %" PRId64 " frames, but a clip spans %" PRId64
                       "; `pad_mode` would fill the rest",
                       line->steps, rules->span);
    /* The key itself orders the samples, so the starts have one of their own. */
    hr_random random = {~call->random.key, (uint64_t)call->position};
    hr_clip_draw draw = {hr_integer(call, &sampling), (int)wanted->number,
                         hr_integer(call, &clips_per_video),
                         hr_random_unit(random, wanted->sample)};
    *start = hr_choose_start(line, rules->span, draw);
    return NULL;
}

static hr_error *describe_clip(const hr_call *call, const wanted_clip *wanted,
                               const hr_video_facts *facts, const int32_t *frames) {
    hr_tensor *const *output = call->outputs + 1;
    size_t length = (size_t)wanted->rules.length;
    if (hr_video_set_has_labels(call)) {
        int32_t *label;
        HR_TRY(hr_call_allocate(call, sizeof *label, (void **)&label));
        *label = hr_video_label(call, call->state, wanted->video);
        hr_set_vector(*output++, label, HR_INT32, 1);
    }
    if (hr_flag(call, &enable_frame_num))
        hr_set_vector(*output++, frames, HR_INT32,
                      hr_integer(call, &enable_frame_num) == EVERY_NUMBER ? length : 1);
    if (!hr_flag(call, &enable_timestamps))
        return NULL;
    double *times;
    HR_TRY(hr_call_allocate(call, length * sizeof *times, (void **)&times));
    for (size_t i = 0; i < length; i++)
        times[i] = frames[i] == HR_PADDING_FRAME ? -1 : facts->frames[frames[i]].time;
    hr_set_vector(*output, times, HR_FLOAT64, length);
    return NULL;
}

static hr_error *read_clip(const hr_call *call, hr_open_video *video, void *context) {
    const wanted_clip *wanted = context;
    const clip_rules *rules = &wanted->rules;
    hr_timeline line = find_timeline(call, *rules, &video->facts, wanted->video);
    bool is_spread = hr_flag(call, &hr_uniform_sample);
    int64_t start = 0;
    int32_t *frames;
    hr_bytes clip;
    HR_TRY(find_start(call, wanted, &line, &start));
    HR_TRY(hr_call_allocate(call, (size_t)rules->length * sizeof *frames, (void **)&frames));
    for (int64_t i = 0; i < rules->length; i++)
        frames[i] = hr_frame_of_step(
            &line, is_spread ? hr_spread_step(&line, i, rules->length) : start + i * rules->stride,
            rules->padding);
    HR_TRY(hr_make_clip(call, video, frames, (int)rules->length, &clip));
    hr_set_vector(call->outputs[0], clip.data, HR_UINT8, clip.size);
    return describe_clip(call, wanted, &video->facts, frames);
}

static hr_error *prepare(const hr_call *call, bool is_experimental) {
    const hr_video_set *set = call->state;
    wanted_clip wanted = {read_rules(call, is_experimental)};
    HR_TRY(hr_choose_sample(call, &wanted.sample));
    int64_t sample = (int64_t)wanted.sample, each = hr_integer(call, &clips_per_video);
    wanted.video = set->first_samples ? hr_find_video(set, sample) : (size_t)(sample / each);
    wanted.number = set->first_samples ? sample - set->first_samples[wanted.video] : sample % each;
    return hr_with_video_of_set(call, set, wanted.video, read_clip, &wanted);
}

static hr_error *create_plain(const hr_call *call, hr_setup setup, void **state) {
    return create(call, setup, state, false);
}

static hr_error *create_experimental(const hr_call *call, hr_setup setup, void **state) {
    return create(call, setup, state, true);
}

static hr_error *prepare_plain(const hr_call *call, void *job) {
    return prepare(call, false);
}

static hr_error *prepare_experimental(const hr_call *call, void *job) {
    return prepare(call, true);
}

static hr_error *prepare_decoding(const hr_call *call, void *job) {
    hr_bytes clip;
    HR_TRY(hr_input_bytes(call, "a clip's packets", &clip));
    return hr_decode_clip(call, clip, job);
}

extern const hr_operator hr_op_resize;

static const hr_operator decode = {
    .name = "decoders.video", .prepare = prepare_decoding, HR_CLIP_DECODER};
static const hr_operator decode_and_resize = {.name = "decoders.video",
                                              .prepare = prepare_decoding,
                                              .sequel = &hr_op_resize,
                                              HR_CLIP_DECODER};

#define CLIP_PARAMETERS                                                                            \
    HR_VIDEO_SET_PARAMETERS, &sequence_length, &stride, &step, &sampling, &clips_per_video,        \
        &pad_mode, HR_VIDEO_PARAMETERS, &hr_video_colour, &enable_frame_num, &enable_timestamps
#define PLAIN_PARAMETERS                                                                           \
    CLIP_PARAMETERS, &hr_video_dtype, &hr_video_normalized, &pad_sequences, &file_list_frame_num,  \
        &file_list_include_preceding_frame, &channels, HR_READER_PARAMETERS,                       \
        HR_HINT("additional_decode_surfaces"), HR_HINT("skip_vfr_check")
#define VIDEO_READER                                                                               \
    .devices = HR_ON_BOTH, .outputs = 1, .kind = HR_KIND_READER,                                   \
    .flags = HR_OP_RANDOM | HR_OP_UPLOADS, .count_outputs = count_outputs,                         \
    .destroy = hr_destroy_video_set

const hr_operator hr_op_readers_video = {
    .name = "readers.video",
    .help = "Reads clips of videos without end, as FHWC. Then come the int32 label, the frame "
            "numbers and the timestamps, where there are any.",
    .parameters = HR_PARAMETERS(PLAIN_PARAMETERS),
    .check = check,
    .create = create_plain,
    .prepare = prepare_plain,
    .sequel = &decode,
    VIDEO_READER,
};

static hr_error *check_resizing(const hr_call *call) {
    HR_TRY(hr_check_resize(call));
    return check(call);
}

/* `resize` does not see this operator's `dtype`, so it keeps the decoded type. */
const hr_operator hr_op_readers_video_resize = {
    .name = "readers.video_resize",
    .help = "`readers.video`, and then `resize`.",
    .parameters = HR_PARAMETERS(
        PLAIN_PARAMETERS, &hr_size, &hr_resize_x, &hr_resize_y, &hr_resize_z, &hr_resize_shorter,
        &hr_resize_longer, &hr_resize_mode, &hr_max_size, &hr_subpixel_scale, &hr_roi_start,
        &hr_roi_end, &hr_roi_relative, &hr_interp_type, &hr_min_filter, &hr_mag_filter,
        &hr_antialias, HR_HINT("minibatch_size"), HR_HINT("temp_buffer_hint")),
    .check = check_resizing,
    .create = create_plain,
    .prepare = prepare_plain,
    .sequel = &decode_and_resize,
    VIDEO_READER,
};

const hr_operator hr_op_experimental_readers_video = {
    .name = "experimental.readers.video",
    .help = "Like `readers.video`, but a window needs `sequence_length` times `stride` frames, and "
            "at most one window of a video is padded.",
    .parameters = HR_PARAMETERS(CLIP_PARAMETERS, &file_list_format, &file_list_rounding,
                                HR_READER_PARAMETERS, HR_HINT("file_list_include_end")),
    .check = check,
    .create = create_experimental,
    .prepare = prepare_experimental,
    .sequel = &decode,
    VIDEO_READER,
};
