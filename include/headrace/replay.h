/* Replaying recorded steps: each image of a batch has its own chain of them, from file to tensor.
 *
 * This stands behind the PyTorch loader, whose workers note what a data set does to its images.
 * headrace.h has the rules for errors, ownership and GPU memory. */
#ifndef HEADRACE_REPLAY_H
#define HEADRACE_REPLAY_H

#include <headrace/headrace.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each step makes an image of gray or interleaved RGB bytes, as Pillow would unless its comment
 * says otherwise. The comment lists its numbers, and says what its data is. A filter is one of
 * Pillow's numbers: 0 nearest, 1 Lanczos, 2 bilinear, 3 bicubic, 4 box, 5 Hamming. */
typedef enum hr_replay_kind {
    HR_REPLAY_DECODE, /* whether to keep a palette's indices. Data: the file */
    HR_REPLAY_PIXELS, /* data: the image */
    HR_REPLAY_WINDOW, /* top, left, whether to reverse the rows, and the columns */
    HR_REPLAY_ORIENT, /* the EXIF orientation to undo */
    /* A fill for each of three channels, which stands for the index -1. Data: as int32, the input's
     * row for each row, and then its column for each column. */
    HR_REPLAY_PICK,
    /* A filter; the arithmetic, which is 0 for Pillow's, 1 for PyTorch's for bytes, or 2 for the
     * nearest level to a float's; and the input's left, top, right and bottom. */
    HR_REPLAY_RESIZE,
    HR_REPLAY_AFFINE,      /* a filter, three fills, and six coefficients */
    HR_REPLAY_PERSPECTIVE, /* the same, with eight */
    /* The input's channel for each channel. Data: 256 levels for each, or none to keep them. */
    HR_REPLAY_TABLE,
    /* 0 brightness, 1 contrast, 2 saturation, 3 hue or 4 gray; whose formulas, with 1 for Pillow's,
     * and 2 and 3 for torchvision's v1 and v2 on tensors; and the amount. Pillow's hue is turned by
     * a whole number of 255ths. */
    HR_REPLAY_ADJUST,
    HR_REPLAY_EQUALIZE,
    HR_REPLAY_AUTOCONTRAST, /* how many of the darkest, and of the brightest pixels to ignore */
    HR_REPLAY_BOX_BLUR,     /* the radius along x, and along y, and how many times, up to 3 */
    HR_REPLAY_FILTER,       /* the offset. Data: 9 or 25 weights, as float */
    /* The window's height and width. It mirrors the edges and rounds, as torchvision's blur does.
     * Data: as float, the weights of a column, and then of a row. */
    HR_REPLAY_CONVOLVE,
    HR_REPLAY_BLEND,   /* the second input's share */
    HR_REPLAY_UNSHARP, /* the percent, and the threshold. The second input is the blurred first */
    /* These two write to an output, and only a patch may follow them. Their numbers are the output,
     * the size of its elements, and in elements the offset and the strides of a row, a pixel and a
     * channel. Data: 256 elements for each channel, or none to store the bytes. */
    HR_REPLAY_STORE,
    /* Its input, if any, only has to come first. Data: the elements, with three more strides. */
    HR_REPLAY_PATCH,
} hr_replay_kind;

enum { HR_REPLAY_NUMBERS = 12 };

/* A step without inputs begins a chain, and the others' inputs are earlier steps of their chain. */
typedef struct hr_replay_step {
    int32_t kind;
    int32_t inputs[2];               /* -1 for none */
    int32_t height, width, channels; /* of its result */
    uint64_t data_at, data_bytes;    /* in the recording's data; it starts at a multiple of 8 */
    double numbers[HR_REPLAY_NUMBERS];
} hr_replay_step;

typedef struct hr_recording {
    size_t size;
    const hr_replay_step *steps;
    const void *data; /* aligned to 8 bytes */
    size_t data_bytes;
    const uint64_t *output_bytes; /* for each output */
    int step_count, output_count;
} hr_recording;

typedef struct hr_replayer hr_replayer;

typedef struct hr_replayer_options {
    size_t size;
    hr_runtime *runtime;
    hr_placement placement; /* HR_CPU or HR_GPU */
    int gpu;                /* an index or HR_GPU_CURRENT, if one is needed */
    bool pins_outputs;      /* on the CPU */
} hr_replayer_options;

HR_API hr_error *hr_replayer_create(const hr_replayer_options *options, hr_replayer **replayer);
HR_API void hr_replayer_destroy(hr_replayer *replayer);
/* Gives a ready batch for each output, with one sample of bytes. Those that no step writes have no
 * particular value. If files cannot be decoded, the error is an HR_ERROR_DATA, and `undecodable`,
 * which has a place for each step, says which. One thread may call this at a time. */
HR_API hr_error *hr_replayer_run(hr_replayer *replayer, const hr_recording *recording,
                                 hr_batch **outputs, bool *undecodable);

typedef struct hr_image_info {
    size_t size;
    int height, width; /* as stored */
    int channels;      /* 1 for gray or 3 for colour, and one more with alpha */
    int orientation;
    bool has_palette;
    /* Its structure or checksums show that a decoder will take it. If not, only decoding tells. */
    bool is_verified;
} hr_image_info;

/* Describes an 8-bit image file without decoding it. Returns false for any other file, and for a
 * JPEG or PNG that is cut short, damaged or unusual, on which decoders may disagree. */
HR_API bool hr_screen_image(const void *file, size_t bytes, hr_image_info *info);

#ifdef __cplusplus
}
#endif

#endif
