/* Finding a JPEG's scans, and where they end. */
#pragma once

#include "codecs/jpeg/header.h"

enum { HR_JPEG_MAX_SCANS = 64 };

typedef struct hr_jpeg_scan {
    int component_count, components[3];
    const uint8_t *tables[3]; /* each one's counts and symbols, unless the scan needs none */
    int first, last;          /* along the zig-zag */
    int shift;
    bool refines;
    hr_bytes data; /* still stuffed, and with the marker that ends it */
} hr_jpeg_scan;

typedef struct hr_jpeg_scans {
    int count;
    hr_jpeg_scan items[HR_JPEG_MAX_SCANS];
} hr_jpeg_scans;

/* Like hr_jpeg_describe_job. It takes only a file without restart markers, whose scans give every
 * bit of every value once and in order, and which then ends. */
bool hr_jpeg_describe_scans(hr_bytes file, hr_jpeg_job *job, hr_jpeg_scans *scans);
/* Whether the file is such a one, or a baseline JPEG whose one scan leads to its end. */
bool hr_jpeg_verify(hr_bytes file);
