/* A cut in the form that a GPU's video engines take. */
#pragma once

#include "codecs/video/interface.h"
#include "device/video_engines.h"

typedef struct hr_engine_cut {
    hr_engine_stream stream;
    const hr_video_coding *coding;
    void *memory;
} hr_engine_cut;

bool hr_cut_has_codec(const hr_video_cut *cut, const char *name);
/* Takes H.264 or HEVC, and leaves out the pictures that nothing needs. False if the cut is better
 * left to the CPU. `memory` must be freed in either case. */
bool hr_make_engine_cut(const hr_video_cut *cut, hr_engine_cut *made);
/* Describes an engine's picture as FFmpeg would, but for its planes. False if the container and the
 * stream disagree on the colours, since FFmpeg's versions settle that in different ways. */
bool hr_describe_engine_picture(const hr_engine_cut *cut, const hr_engine_picture *given,
                                hr_video_picture *picture);
