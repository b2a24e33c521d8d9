/* What tests/c/test_variants.c and the checks of each kernel family share.
 *
 * A check draws its inputs, calls one table entry, and records the results. It is run with the same
 * draws for each instruction set, and the records must be equal. */
#pragma once

#include "support.h"

#include "base/clock.h"
#include "base/cpu.h"

#include <stdio.h>

/* The side on which buffers touch a page that can be neither read nor written. Fences catch stray
 * accesses where no sanitizer runs, as under an emulator. */
typedef enum trial_fence { NO_FENCE, FENCE_BEFORE, FENCE_AFTER } trial_fence;

typedef struct trial_memory {
    void *allocated;
    char *mapped; /* the pages of a fenced copy */
    size_t mapped_bytes;
} trial_memory;

typedef struct trial {
    trial_fence fence;
    trial_memory buffers[8];
    int buffer_count;
    FILE *record;
    int repeats; /* of the timed call */
    int64_t nanoseconds;
} trial;

/* Exactly `bytes` of noise, which last until the trial ends. */
void *trial_buffer(trial *t, size_t bytes);
void trial_record(trial *t, const void *data, size_t bytes);

/* Makes the call under test, which must give the same result when it is repeated. */
#define TIMED(t, call)                                                                             \
    do {                                                                                           \
        int64_t start = hr_now();                                                                  \
        for (int repeat = 0; repeat < (t)->repeats; repeat++)                                      \
            (call);                                                                                \
        (t)->nanoseconds += hr_now() - start;                                                      \
    } while (0)

typedef struct entry_check {
    const char *name;
    const void *entry; /* its address in its table */
    void (*run)(trial *t);
} entry_check;

/* The entry `name` of `table` is checked by the function check_NAME. */
#define CHECK(table, name)                                                                         \
    { #name, (const void *)&(table).name, check_##name }

/* Each list ends with an empty item. */
extern const entry_check checksum_checks[], row_checks[], strip_checks[], jpeg_checks[];

/* A wide pass has a table of its own. It is checked by running an operator that uses it. */
bool has_pass_check(const hr_cpu_table *table);
void run_pass_check(trial *t, const hr_cpu_table *table);
