/* A video for tests that cannot count on an encoder: JPEGs as the frames of a Matroska file. */
#pragma once

#include "support.h"

#include "codecs/video/video.h"

#include <stdio.h>

static inline bool has_media_module(void) {
    hr_error *error = hr_find_video_table(&(const hr_video_table *){NULL});
    hr_error_free(error);
    return !error;
}

/* At 25 frames a second. The caller frees the data. */
static inline hr_bytes make_video(const hr_bytes *jpegs, int count, uint8_t height, uint8_t width) {
    /* The segment and its one cluster have unknown sizes, as in a live recording. */
    static const char head[] = "\x1A\x45\xDF\xA3\x8B\x42\x82\x88matroska"
                               "\x18\x53\x80\x67\xFF"
                               "\x16\x54\xAE\x6B\x99\xAE\x97\xD7\x81\1\x83\x81\1\x86\x87V_MJPEG";
    static const char cluster[] = "\x1F\x43\xB6\x75\xFF\xE7\x81\0";
    char *data;
    size_t size;
    FILE *file = open_memstream(&data, &size);
    fwrite(head, 1, sizeof head - 1, file);
    fwrite((uint8_t[]){0xE0, 0x86, 0xB0, 0x81, width, 0xBA, 0x81, height}, 1, 8, file);
    fwrite(cluster, 1, sizeof cluster - 1, file);
    for (int i = 0; i < count; i++) {
        size_t bytes = jpegs[i].size + 4;
        const uint8_t block[] = {0xA3, 0x20 | bytes >> 16, bytes >> 8, bytes,
                                 0x81, 40 * i >> 8,        40 * i,     0x80};
        fwrite(block, 1, sizeof block, file);
        fwrite(jpegs[i].data, 1, jpegs[i].size, file);
    }
    fclose(file);
    return (hr_bytes){(const uint8_t *)data, size};
}
