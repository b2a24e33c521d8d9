/* Tar archives: ustar, GNU and PAX. */
#pragma once

#include "io/archive.h"

/* Where a member's data lies. What an index says is checked against the member's header. */
hr_error *hr_tar_locate(const hr_file *file, const hr_archive *archive, const hr_record *member,
                        uint64_t *offset);
