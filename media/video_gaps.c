/* FFmpeg's HEVC decoder does not notice a slice that is missing or ends early. The gap would show
 * what the picture's memory last held, and what the filters remember, which may be another video.
 * So each picture starts out filled with a mark, and one that still has the mark is damaged. */
#include "video.h"

#include <libavutil/pixdesc.h>

/* A slice is made of whole blocks, of at least this many pixels a side. The deblocking filter may
 * change the last few columns of a block that was not decoded. */
enum { BLOCK_SIDE = 16, UNFILTERED_BYTES = 12 };

/* Levels that are valid at every depth, in an order that no real picture has. */
static const uint16_t mark[BLOCK_SIDE / 2] = {503, 2, 478, 19, 361, 7, 499, 45};

int get_marked_buffer(AVCodecContext *decoder, AVFrame *frame, int flags) {
    int code = avcodec_default_get_buffer2(decoder, frame, flags);
    for (int i = 0; code >= 0 && i < AV_NUM_DATA_POINTERS && frame->buf[i]; i++) {
        uint8_t *to = frame->buf[i]->data;
        for (size_t left = frame->buf[i]->size / sizeof mark; left; left--, to += sizeof mark)
            memcpy(to, mark, sizeof mark);
    }
    return code;
}

/* FFmpeg aligns each row, so the marks start at aligned addresses, whatever has been cropped. */
static bool row_has_mark(const uint8_t *row, size_t bytes) {
    const uint8_t *end = row + bytes;
    for (row -= (uintptr_t)row % sizeof mark; row < end; row += sizeof mark)
        if (memcmp(row, mark, UNFILTERED_BYTES) == 0)
            return true;
    return false;
}

bool has_gap(const AVFrame *frame) {
    const size_t bytes = (size_t)frame->width * av_pix_fmt_desc_get(frame->format)->comp->step;
    for (int y = 0; y < frame->height + BLOCK_SIDE - 1; y += BLOCK_SIDE) {
        const ptrdiff_t row = FFMIN(y, frame->height - 1);
        if (row_has_mark(frame->data[0] + row * frame->linesize[0], bytes))
            return true;
    }
    return false;
}
