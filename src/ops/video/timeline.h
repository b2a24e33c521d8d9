/* Choosing a clip's frames. */
#pragma once

#include "decoding/clip.h"

/* The part of a video that clips are taken from, as steps. A step is a frame, or with a rate it is
 * an instant, which has the frame that is showing then. */
typedef struct hr_timeline {
    const hr_video_facts *facts;
    int32_t first, end; /* frames */
    double rate;        /* steps a second, or 0 */
    int64_t steps;
} hr_timeline;

hr_timeline hr_timeline_of(const hr_video_facts *facts, int32_t first, int32_t end, double rate);

/* The frame that is showing at a time, or `frame_count` after the video's end. */
int32_t hr_frame_showing_at(const hr_video_facts *facts, double seconds);
/* The first frame that does not begin before a time, or `frame_count`. */
int32_t hr_frame_from(const hr_video_facts *facts, double seconds);

typedef enum hr_pad_mode {
    HR_PAD_NONE,
    HR_PAD_CONSTANT,
    HR_PAD_EDGE,
    HR_PAD_REFLECT,
    HR_PAD_SYMMETRIC,
} hr_pad_mode;

/* The frame of a step, which may lie past the end. */
int32_t hr_frame_of_step(const hr_timeline *line, int64_t step, hr_pad_mode padding);
/* The step of frame `index` of `length` that are spread over the whole timeline. */
int64_t hr_spread_step(const hr_timeline *line, int64_t index, int64_t length);

typedef enum hr_sampling {
    HR_SAMPLING_NONE,
    HR_SAMPLING_RANDOM,
    HR_SAMPLING_EVEN,
    HR_SAMPLING_KEYFRAME,
} hr_sampling;

/* Which of a video's sampled clips is wanted. */
typedef struct hr_clip_draw {
    hr_sampling sampling;
    int number, count;
    double chance; /* in [0, 1) */
} hr_clip_draw;

/* The first step of a clip that spans so many. It is 0 if the timeline is shorter. */
int64_t hr_choose_start(const hr_timeline *line, int64_t span, hr_clip_draw draw);
