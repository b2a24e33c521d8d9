/* Tar, TFRecord and RecordIO files as a stream's parts. They may be compressed with gzip or zlib.
 */
#pragma once

#include "formats/webdataset.h"
#include "streaming/stream.h"

typedef struct hr_archive_part {
    hr_part base;
    hr_block *memory;
    hr_file file;       /* in memory, with the offsets of the whole archive */
    hr_archive archive; /* the part's own records */
} hr_archive_part;

typedef struct hr_streamed_archives {
    const hr_strings *paths;
    int directory;
    const hr_archive_format *format;
    const hr_components *components; /* for tars */
    size_t window_bytes;
    bool skips_damage; /* the samples before an archive's fault are then all that it has */
} hr_streamed_archives;

/* Copies all that it is given. */
hr_error *hr_create_archive_parts(hr_streamed_archives archives, hr_part_source **source);
/* Whether a file of this format that starts with these bytes is compressed. */
bool hr_is_compressed_archive(const hr_archive_format *format, hr_bytes start);
