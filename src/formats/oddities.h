/* What is worth a warning about a reader's archives, with one warning for each kind. */
#pragma once

#include "formats/archive.h"

typedef struct hr_oddity {
    size_t count;
    const char *path; /* of the first archive that has it */
} hr_oddity;

/* Starts zeroed. It points into the paths and the archives that were added. */
typedef struct hr_oddities {
    hr_oddity open_ended, zero_filled, lost;
    hr_lost_members first_lost;
} hr_oddities;

void hr_add_oddities(hr_oddities *oddities, const char *path, const hr_archive *archive);
/* `before` stands before each count. */
hr_error *hr_warn_of_oddities(const hr_oddities *oddities, const char *before,
                              hr_strings *warnings);
