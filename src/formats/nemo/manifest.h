/* NeMo's manifests: a JSON object on each line, which names a sound and gives its transcript. */
#pragma once

#include "base/text.h"

typedef struct hr_utterance {
    double offset, duration; /* in seconds; the duration is 0 if the line has none */
    const char *path, *text; /* the text is NULL if the line has none */
} hr_utterance;

/* Parses a line, and overwrites it with the utterance's strings. */
hr_error *hr_parse_utterance(char *line, hr_utterance *utterance);
