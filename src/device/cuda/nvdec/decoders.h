/* NVDEC's library, which is opened at run time, and the pool of its decoders. */
#pragma once

#include "device/cuda/driver.h"
#include "device/video_engines.h"

#include <ffnvcodec/dynlink_cuda.h> /* which the next one needs, and does not include */
#include <ffnvcodec/dynlink_nvcuvid.h>

/* clang-format off */
#define HR_NVDEC_FUNCTIONS(X)                                                                      \
    X(cuvidGetDecoderCaps) X(cuvidCreateDecoder) X(cuvidReconfigureDecoder) X(cuvidDestroyDecoder) \
    X(cuvidDecodePicture) X(cuvidGetDecodeStatus) X(cuvidMapVideoFrame64)                          \
    X(cuvidUnmapVideoFrame64) X(cuvidCreateVideoParser) X(cuvidParseVideoData)                     \
    X(cuvidDestroyVideoParser)
/* clang-format on */

#define HR_DECLARE_NVDEC_FUNCTION(name) t##name *name; /* NOLINT(bugprone-macro-parentheses) */

typedef struct hr_nvdec_library {
    HR_NVDEC_FUNCTIONS(HR_DECLARE_NVDEC_FUNCTION)
} hr_nvdec_library;

/* Usable once hr_video_engines_open has succeeded. */
extern hr_nvdec_library hr_nvdec;

/* A surface is a decoder's memory for one picture. */
enum { HR_MOST_SURFACES = 32 };

typedef struct hr_nvdec_format {
    cudaVideoCodec codec;
    unsigned depth;
    unsigned width, height; /* as coded, so before cropping */
    unsigned surfaces;
} hr_nvdec_format;

typedef struct hr_nvdec_decoder {
    struct hr_nvdec_decoder *next;
    CUvideodecoder handle;
    hr_stream stream;
    hr_event alarm;
    hr_nvdec_format format, largest; /* now, and when it was made */
} hr_nvdec_decoder;

hr_device *hr_nvdec_device(const hr_video_engines *engines);
/* NULL if the engines cannot decode the format, or memory is short. */
hr_nvdec_decoder *hr_nvdec_lease(hr_video_engines *engines, hr_nvdec_format format);
/* One that is not sound is destroyed. */
void hr_nvdec_give_back(hr_video_engines *engines, hr_nvdec_decoder *decoder, bool is_sound);
