/* Tar archives: ustar, GNU and PAX. */
#pragma once

#include "formats/archive.h"

enum { HR_TAR_BLOCK = 512 };

/* A scan also lists what it cannot read, with one of these in place of an offset. */
enum {
    HR_TAR_NO_DATA,     /* a link, a sparse file or a device */
    HR_TAR_STRAY_BYTES, /* whatever follows the end marker and is no archive */
};

static inline bool hr_tar_is_readable(const hr_record *member) {
    return member->offset > HR_TAR_STRAY_BYTES;
}

/* Where a member's data lies. What an index says is checked against the member's header. */
hr_error *hr_tar_locate(const hr_file *file, const hr_archive *archive, const hr_record *member,
                        uint64_t *offset);
