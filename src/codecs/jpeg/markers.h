/* Reading the segments that come before a scan. */
#pragma once

#include "codecs/image/codec.h"

enum {
    SOF_BASELINE = 0xC0,
    SOF_EXTENDED = 0xC1,
    SOF_PROGRESSIVE = 0xC2,
    DHT = 0xC4,
    DAC = 0xCC,
    FIRST_RESTART = 0xD0,
    EOI = 0xD9,
    SOS = 0xDA,
    DQT = 0xDB,
    DRI = 0xDD,
    APP_JFIF = 0xE0,
    APP_EXIF = 0xE1,
    APP_ADOBE = 0xEE,
    COMMENT = 0xFE,
    LIBJPEG_MAX_EXTENT = 65500,
};

/* Pointers are into the file, and NULL for what it lacks. */
typedef struct jpeg_markers {
    int frame_marker;
    hr_bytes frame, scan;
    const uint8_t *huffman[2][4], *quantizers[4];
    bool wide_quantizers[4];
    uint32_t restart_interval;
    int orientation; /* 0 until an EXIF segment is seen */
    bool has_jfif;
    const uint8_t *adobe_transform;
    bool unusual; /* an irregular segment was seen, so libjpeg-turbo must judge the file */
} jpeg_markers;

/* What an SOS segment says. */
typedef struct jpeg_scan_header {
    int component_count, components[3]; /* indices into the frame's components */
    const uint8_t *huffman[2][3];       /* each one's DC table, then each one's AC table, or NULL */
    int first, last;                    /* the band of zig-zag indices */
    int previous_shift, shift;          /* the lowest bit sent before this scan, and by it */
} jpeg_scan_header;

/* Reads the segments up to the first scan. */
hr_error *hr_jpeg_read_markers(hr_bytes file, jpeg_markers *h);
/* Reads the segments from the end of one scan's data up to the next scan. */
hr_error *hr_jpeg_read_more_markers(hr_bytes rest, jpeg_markers *h);
/* Parses h->scan. Fails unless it names one to three of the frame's components, in the frame's
 * order. The frame's size must have been checked. */
bool hr_jpeg_read_scan_header(const jpeg_markers *h, jpeg_scan_header *scan);
/* `counts` is one of h->huffman, or NULL. */
bool hr_jpeg_is_valid_table(const uint8_t *counts, bool is_ac);
