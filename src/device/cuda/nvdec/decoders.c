/* Making a decoder takes as long as decoding a clip, so decoders are kept, and are reconfigured for
 * any stream of their codec and depth that is no larger than they were made for. */
#include "device/cuda/nvdec/decoders.h"

#include "device/backends.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

/* While one stream's packets are parsed or its pictures copied, the other keeps the engine busy. */
enum { STREAMS_AN_ENGINE = 2, DEPTHS = 5 /* from 8 to 12 bits */ };

hr_nvdec_library hr_nvdec;

struct hr_video_engines {
    hr_device *device;
    int capacity;
    pthread_mutex_t lock;
    hr_nvdec_decoder *idle; /* the latest first */
    int decoder_count;      /* idle or not */
    CUVIDDECODECAPS limits[cudaVideoCodec_NumCodecs][DEPTHS];
    bool knows_limits[cudaVideoCodec_NumCodecs][DEPTHS];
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

static CUVIDDECODECAPS limits_of(hr_video_engines *engines, cudaVideoCodec codec, unsigned depth) {
    CUVIDDECODECAPS *limits = &engines->limits[codec][depth - 8];
    pthread_mutex_lock(&engines->lock);
    if (!engines->knows_limits[codec][depth - 8]) {
        *limits = (CUVIDDECODECAPS){codec, cudaVideoChromaFormat_420, depth - 8};
        hr_cuda_enter(engines->device);
        if (hr_cuda_leave(hr_nvdec.cuvidGetDecoderCaps(limits)) != CUDA_SUCCESS)
            limits->bIsSupported = false;
        engines->knows_limits[codec][depth - 8] = true;
    }
    pthread_mutex_unlock(&engines->lock);
    return *limits;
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
static hr_nvdec_decoder *create_decoder(hr_device *device, hr_nvdec_format f,
                                        hr_nvdec_format largest) {
    CUVIDDECODECREATEINFO info = {
        .CodecType = f.codec,
        .ChromaFormat = cudaVideoChromaFormat_420,
        .bitDepthMinus8 = f.depth - 8,
        .OutputFormat = f.depth > 8 ? cudaVideoSurfaceFormat_P016 : cudaVideoSurfaceFormat_NV12,
        .ulWidth = f.width,
        .ulHeight = f.height,
        .ulMaxWidth = largest.width,
        .ulMaxHeight = largest.height,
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
    *decoder = (hr_nvdec_decoder){.format = f, .largest = largest};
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

/* How well a decoder suits a format, from worst to best. */
typedef enum fit { OTHER_KIND, TOO_SMALL, LARGE_ENOUGH, READY } fit;

static fit fit_of(const hr_nvdec_decoder *decoder, hr_nvdec_format f) {
    const hr_nvdec_format now = decoder->format, largest = decoder->largest;
    if (now.codec != f.codec || now.depth != f.depth)
        return OTHER_KIND;
    if (f.width > largest.width || f.height > largest.height)
        return TOO_SMALL;
    return now.width == f.width && now.height == f.height && now.surfaces >= f.surfaces
               ? READY
               : LARGE_ENOUGH;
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
    hr_nvdec_decoder *decoder = take_idle(engines, format);
    const fit fits = decoder ? fit_of(decoder, format) : OTHER_KIND;
    if (fits == READY || (fits == LARGE_ENOUGH && reconfigure(engines->device, decoder, format)))
        return decoder;
    hr_nvdec_format largest = format;
    if (fits != OTHER_KIND) {
        largest.width = (unsigned)hr_max((int)format.width, (int)decoder->largest.width);
        largest.height = (unsigned)hr_max((int)format.height, (int)decoder->largest.height);
    }
    destroy_decoder(engines->device, decoder);
    decoder =
        create_decoder(engines->device, format, can_decode(engines, largest) ? largest : format);
    if (!decoder)
        hr_nvdec_give_back(engines, NULL, false);
    return decoder;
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
