/* A reader's videos, which come from a folder, a list or an argument. */
#pragma once

#include "ops/readers/root.h"
#include "ops/video/decoding.h"

extern const hr_parameter hr_video_root, hr_video_list, hr_video_files, hr_video_labels;

#define HR_VIDEO_SET_PARAMETERS &hr_video_root, &hr_video_list, &hr_video_files, &hr_video_labels

typedef struct hr_video_set {
    hr_reader reader;
    hr_catalog catalog;
    const hr_strings *paths; /* the catalog's, or the argument's */
    hr_root root;
    /* Only where every window is a sample: each video's first sample, and then their total. */
    int64_t *first_samples;
} hr_video_set;

hr_error *hr_check_video_set(const hr_call *call);
bool hr_video_set_has_labels(const hr_call *call);
/* Finds the files, and opens none. The reader has yet to be started. */
hr_error *hr_create_video_set(const hr_call *call, hr_setup setup, hr_video_set **set);
void hr_destroy_video_set(void *state);

int32_t hr_video_label(const hr_call *call, const hr_video_set *set, size_t index);
/* Opens a video for as long as `use` takes, and makes its path the first output's source. */
hr_error *hr_with_video_of_set(const hr_call *call, const hr_video_set *set, size_t index,
                               hr_use_video *use, void *context);

typedef int64_t hr_count_clips(const hr_call *call, const hr_video_facts *facts, size_t index,
                               const void *context);

/* Opens every video, many at once, to fill in `first_samples`. The state of the call that `count`
 * gets is the set. */
hr_error *hr_count_all_clips(const hr_call *call, hr_setup setup, hr_video_set *set,
                             hr_count_clips *count, const void *context);
/* The video that has a sample, by `first_samples`. */
size_t hr_find_video(const hr_video_set *set, int64_t sample);
