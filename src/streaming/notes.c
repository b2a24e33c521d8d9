/* A stream's warnings and skipped archives, which are read while more are added. */
#include "streaming/state.h"

#include "base/secrets.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_NOTES = 10000 };

static hr_error *add_note(hr_stream_notes *notes, const char *first, const char *second) {
    char *text = malloc(strlen(first) + strlen(second) + 2);
    if (!text || !hr_reserve(&notes->texts, &notes->capacity, notes->count + 1, sizeof text)) {
        free(text);
        return hr_out_of_memory();
    }
    stpcpy(text, first);
    hr_hide_secrets(text);
    stpcpy(text + strlen(text) + 1, second);
    bool is_wanted = notes->count < MOST_NOTES;
    for (size_t i = 0; is_wanted && i < notes->count; i++)
        is_wanted = strcmp(notes->texts[i], text) != 0;
    if (is_wanted)
        notes->texts[notes->count++] = text;
    else
        free(text);
    return NULL;
}

hr_error *hr_stream_note(hr_sample_stream *stream, const char *source, const char *text) {
    pthread_mutex_lock(&stream->lock);
    hr_error *error =
        source ? add_note(&stream->skips, source, text) : add_note(&stream->warnings, text, "");
    pthread_mutex_unlock(&stream->lock);
    return error;
}

static const char *find_note(hr_sample_stream *stream, const hr_stream_notes *notes, int *index) {
    pthread_mutex_lock(&stream->lock);
    const char *text = (size_t)*index < notes->count ? notes->texts[*index] : NULL;
    *index -= text ? 0 : (int)notes->count;
    pthread_mutex_unlock(&stream->lock);
    return text;
}

const char *hr_stream_warning(hr_sample_stream *stream, int *index) {
    return find_note(stream, &stream->warnings, index);
}

const char *hr_stream_skipped(hr_sample_stream *stream, int *index, const char **source) {
    *source = find_note(stream, &stream->skips, index);
    return *source ? *source + strlen(*source) + 1 : NULL;
}

void hr_free_notes(hr_stream_notes *notes) {
    while (notes->count)
        free(notes->texts[--notes->count]);
    free(notes->texts);
}
