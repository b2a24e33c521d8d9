/* Making a decoder takes as long as decoding a clip, so decoders are kept, and are reconfigured for
 * any stream of their codec and depth. */
#include "device/cuda/nvdec/decoders.h"

#include "device/backends.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

/* While one stream's packets are parsed or its pictures copied, the other keeps the engine busy. */
enum { STREAMS_AN_ENGINE = 2, DEPTHS = 5 /* from 8 to 12 bits */ };

hr_nvdec_library hr_nvdec;

/* A codec at one depth. */
typedef struct stream_kind {
    bool knows_limits;
    CUVIDDECODECAPS limits;
    hr_nvdec_format largest; /* that has been asked for */
} stream_kind;

struct hr_video_engines {
    hr_device *device;
    int capacity;
    pthread_mutex_t lock;
    hr_nvdec_decoder *idle;       /* the latest first */
    int decoder_count;            /* idle or not */
    stream_kind kinds[2][DEPTHS]; /* for H.264 and HEVC */
};

#define SYMBOL(name) {#name, &hr_nvdec.name},

static const char *obstacle;

static void load(void) {
    static const struct {
        const char *name;
        void *pointer;
    } symbols[] = {HR_NVDEC_FUNCTIONS(SYMBOL)};
    void *library = dlopen("libnvcuvid.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        obstacle = "libnvcuvid.so.1 was not found; a container needs `video` in its "
                   "NVIDIA_DRIVER_CAPABILITIES";
    for (size_t i = 0; library && i < HR_COUNT_OF(symbols); i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function)
            obstacle = "libnvcuvid.so.1 is too old";
        memcpy(symbols[i].pointer, &function, sizeof function);
    }
}

const char *hr_video_engines_obstacle(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (hr_device_is_emulated())
        return NULL;
    pthread_once(&once, load);
    return obstacle;
}

static stream_kind *kind_of(hr_video_engines *engines, cudaVideoCodec codec, unsigned depth) {
    return &engines->kinds[codec == cudaVideoCodec_HEVC][depth - 8];
}

static CUVIDDECODECAPS limits_of(hr_video_engines *engines, cudaVideoCodec codec, unsigned depth) {
    stream_kind *kind = kind_of(engines, codec, depth);
    pthread_mutex_lock(&engines->lock);
    if (!kind->knows_limits) {
        kind->limits = (CUVIDDECODECAPS){codec, cudaVideoChromaFormat_420, depth - 8};
        hr_cuda_enter(engines->device);
        if (hr_cuda_leave(hr_nvdec.cuvidGetDecoderCaps(&kind->limits)) != CUDA_SUCCESS)
            kind->limits.bIsSupported = false;
        kind->knows_limits = true;
    }
    pthread_mutex_unlock(&engines->lock);
    return kind->limits;
}

static bool can_decode(hr_video_engines *engines, hr_nvdec_format f) {
    if (f.depth >= 8 + DEPTHS || f.surfaces > HR_MOST_SURFACES)
        return false;
    const CUVIDDECODECAPS limits = limits_of(engines, f.codec, f.depth);
    return limits.bIsSupported && f.width >= limits.nMinWidth && f.width <= limits.nMaxWidth &&
           f.height >= limits.nMinHeight && f.height <= limits.nMaxHeight &&
           f.width * f.height / 256 <= limits.nMaxMBCount;
}

hr_video_engines *hr_video_engines_open(hr_device *device) {
    if (device == &hr_emulated_device || hr_video_engines_obstacle())
        return NULL;
    hr_video_engines *engines = malloc(sizeof *engines);
    if (!engines)
        return NULL;
    *engines = (hr_video_engines){device, .lock = PTHREAD_MUTEX_INITIALIZER};
    const CUVIDDECODECAPS limits = limits_of(engines, cudaVideoCodec_H264, 8);
    engines->capacity = STREAMS_AN_ENGINE * hr_max(limits.nNumNVDECs, 1);
    if (limits.bIsSupported)
        return engines;
    free(engines);
    return NULL;
}

static void destroy_decoder(hr_device *device, hr_nvdec_decoder *decoder) {
    if (!decoder)
        return;
    if (decoder->handle) {
        hr_cuda_enter(device);
        hr_cuda_leave(hr_nvdec.cuvidDestroyDecoder(decoder->handle));
    }
    if (decoder->alarm)
        device->methods->destroy_event(device, decoder->alarm);
    if (decoder->stream)
        device->methods->destroy_stream(device, decoder->stream);
    free(decoder);
}

void hr_video_engines_close(hr_video_engines *engines) {
    for (hr_nvdec_decoder *next; engines && engines->idle; engines->idle = next) {
        next = engines->idle->next;
        destroy_decoder(engines->device, engines->idle);
    }
    free(engines);
}

int hr_video_engines_capacity(const hr_video_engines *engines) {
    return engines->capacity;
}

hr_device *hr_nvdec_device(const hr_video_engines *engines) {
    return engines->device;
}

/* Pictures are neither cropped nor scaled. */
static hr_nvdec_decoder *create_decoder(hr_device *device, hr_nvdec_format f) {
    CUVIDDECODECREATEINFO info = {
        .CodecType = f.codec,
        .ChromaFormat = cudaVideoChromaFormat_420,
        .bitDepthMinus8 = f.depth - 8,
        .OutputFormat = f.depth > 8 ? cudaVideoSurfaceFormat_P016 : cudaVideoSurfaceFormat_NV12,
        .ulWidth = f.width,
        .ulHeight = f.height,
        .ulMaxWidth = f.width,
        .ulMaxHeight = f.height,
        .ulTargetWidth = f.width,
        .ulTargetHeight = f.height,
        .display_area = {0, 0, (short)f.width, (short)f.height},
        .ulNumDecodeSurfaces = f.surfaces,
        .ulNumOutputSurfaces = 1,
        .ulCreationFlags = cudaVideoCreate_PreferCUVID,
        .DeinterlaceMode = cudaVideoDeinterlaceMode_Weave,
    };
    hr_nvdec_decoder *decoder = malloc(sizeof *decoder);
    if (!decoder)
        return NULL;
    *decoder = (hr_nvdec_decoder){.format = f, .largest = f};
    hr_error *error = device->methods->create_stream(device, &decoder->stream);
    hr_cuda_enter(device);
    CUresult result = hr_cuda_leave(hr_nvdec.cuvidCreateDecoder(&decoder->handle, &info));
    if (result == CUDA_SUCCESS && !error)
        return decoder;
    hr_error_free(error);
    destroy_decoder(device, decoder);
    return NULL;
}

static bool reconfigure(hr_device *device, hr_nvdec_decoder *decoder, hr_nvdec_format f) {
    CUVIDRECONFIGUREDECODERINFO info = {
        .ulWidth = f.width,
        .ulHeight = f.height,
        .ulTargetWidth = f.width,
        .ulTargetHeight = f.height,
        .display_area = {0, 0, (short)f.width, (short)f.height},
        .ulNumDecodeSurfaces = f.surfaces,
    };
    decoder->format = f;
    hr_cuda_enter(device);
    return hr_cuda_leave(hr_nvdec.cuvidReconfigureDecoder(decoder->handle, &info)) == CUDA_SUCCESS;
}

/* Every decoder is made for the largest pictures so far, and the most. The pool's memory thus stops
 * growing as soon as the data set's largest video has been seen. */
static hr_nvdec_format largest_so_far(hr_video_engines *engines, hr_nvdec_format f) {
    hr_nvdec_format *largest = &kind_of(engines, f.codec, f.depth)->largest;
    pthread_mutex_lock(&engines->lock);
    f.width = f.width > largest->width ? f.width : largest->width;
    f.height = f.height > largest->height ? f.height : largest->height;
    f.surfaces = f.surfaces > largest->surfaces ? f.surfaces : largest->surfaces;
    *largest = f;
    pthread_mutex_unlock(&engines->lock);
    return f;
}

static bool is_same_format(hr_nvdec_format a, hr_nvdec_format b) {
    return memcmp(&a, &b, sizeof a) == 0;
}

/* How well a decoder suits a format, from worst to best. */
typedef enum fit { OTHER_KIND, SAME_KIND, READY } fit;

static fit fit_of(const hr_nvdec_decoder *decoder, hr_nvdec_format f) {
    if (decoder->format.codec != f.codec || decoder->format.depth != f.depth)
        return OTHER_KIND;
    return is_same_format(decoder->format, f) ? READY : SAME_KIND;
}

/* Takes the idle decoder that fits best. One of another kind is taken only to be replaced, when
 * the pool is full, and is then the oldest. */
static hr_nvdec_decoder *take_idle(hr_video_engines *engines, hr_nvdec_format format) {
    hr_nvdec_decoder **best = &engines->idle;
    pthread_mutex_lock(&engines->lock);
    for (hr_nvdec_decoder **link = best; *link; link = &(*link)->next)
        if (fit_of(*best, format) == OTHER_KIND || fit_of(*link, format) > fit_of(*best, format))
            best = link;
    hr_nvdec_decoder *decoder = *best;
    if (decoder && fit_of(decoder, format) == OTHER_KIND &&
        engines->decoder_count < 2 * engines->capacity)
        decoder = NULL;
    if (decoder)
        *best = decoder->next;
    else
        engines->decoder_count++;
    pthread_mutex_unlock(&engines->lock);
    return decoder;
}

hr_nvdec_decoder *hr_nvdec_lease(hr_video_engines *engines, hr_nvdec_format format) {
    if (!can_decode(engines, format))
        return NULL;
    hr_nvdec_format largest = largest_so_far(engines, format);
    format.surfaces = largest.surfaces;
    if (!can_decode(engines, largest)) /* as wide as one video, and as high as another */
        largest = format;
    hr_nvdec_decoder *decoder = take_idle(engines, format);
    if (!decoder || !is_same_format(decoder->largest, largest)) {
        destroy_decoder(engines->device, decoder);
        decoder = create_decoder(engines->device, largest);
    }
    if (decoder &&
        (is_same_format(decoder->format, format) || reconfigure(engines->device, decoder, format)))
        return decoder;
    hr_nvdec_give_back(engines, decoder, false);
    return NULL;
}

void hr_nvdec_give_back(hr_video_engines *engines, hr_nvdec_decoder *decoder, bool is_sound) {
    if (!is_sound)
        destroy_decoder(engines->device, decoder);
    pthread_mutex_lock(&engines->lock);
    if (is_sound) {
        decoder->next = engines->idle;
        engines->idle = decoder;
    }
    engines->decoder_count -= !is_sound;
    pthread_mutex_unlock(&engines->lock);
}
