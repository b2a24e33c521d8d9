/* Recordings of random steps, for the tests of replaying. */
#pragma once

#include "support.h"

#include <headrace/replay.h>

enum { MOST_STEPS = 96 };

typedef struct notes {
    hr_replay_step steps[MOST_STEPS];
    uint64_t output_bytes[MOST_STEPS];
    int step_count, output_count;
    uint8_t *data; /* of exactly `data_bytes`; the caller frees it */
    size_t data_bytes;
} notes;

/* Adds a step that is valid, and gives its number. A store fills an output of its own. */
int add_step(notes *n, hr_replay_kind kind, int input);
hr_replayer *make_replayer(hr_placement placement, int threads);
/* Gives the outputs back to back, which the caller frees. */
hr_error *replay_notes(hr_replayer *replayer, const notes *n, bool *undecodable, hr_bytes *result);
