/* What the library and the media module (media/) agree on. The module links FFmpeg and is opened at
 * run time. It sees nothing of the library, so this file includes only standard headers.
 *
 * The module exports one constant table of functions for each kind of media. A table's first member
 * is a uint32_t, its version, which changes with every change to the table or to what it uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HR_MEDIA_EXPORT __attribute__((visibility("default")))

/* The bytes of one file, wherever they are kept. */
typedef struct hr_media_source {
    /* Reads exactly `size` bytes, which lie inside the file. It is not called again after it has
     * failed, and its owner keeps the reason. */
    bool (*read)(void *context, uint64_t offset, void *to, size_t size);
    void *context;
    uint64_t size;
} hr_media_source;

typedef enum hr_media_fault_kind {
    HR_MEDIA_BAD_DATA,
    HR_MEDIA_WRONG_FORMAT, /* the file is of no format that the module knows */
    HR_MEDIA_NO_MEMORY,
    HR_MEDIA_READ_FAILED, /* the source's `read` did */
} hr_media_fault_kind;

/* A function of the module that returns false has filled in one of these. */
typedef struct hr_media_fault {
    hr_media_fault_kind kind;
    char message[240];
} hr_media_fault;
