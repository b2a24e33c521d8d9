/* Clips from videos that were stored as folders of images. */
#include "base/sizes.h"
#include "decoding/image.h"
#include "ops/readers/root.h"

#include <stdlib.h>

enum { MOST_FRAMES = 1 << 16 };

static const hr_parameter file_root = HR_PARAMETER(
    STRING, "file_root",
    "A folder with a subfolder for each video, whose images are its frames in the order of their "
    "names' bytes. It may be a zip archive, or a folder in one.",
    HR_REQUIRED);
static const hr_parameter sequence_length = HR_PARAMETER(
    INT, "sequence_length", "The frames in a clip.", HR_REQUIRED, .min = 1, .max = MOST_FRAMES);
static const hr_parameter step =
    HR_PARAMETER(INT, "step", "The distance from one clip's first frame to the next clip's.",
                 .min = 1, .max = INT32_MAX, .initial = HR_NUMBERS(1));
static const hr_parameter stride =
    HR_PARAMETER(INT, "stride", "The distance between the frames of a clip.", .min = 1,
                 .max = INT32_MAX, .initial = HR_NUMBERS(1));
static const hr_parameter image_type =
    HR_PARAMETER(INT, "image_type",
                 "`types.RGB`, `BGR`, `GRAY`, `YCbCr`, or `ANY_DATA` for the files' own channels.",
                 .max = HR_COLOUR_AS_STORED, .initial = HR_NUMBERS(HR_COLOUR_RGB));

typedef struct clip_set {
    hr_reader reader;
    hr_root root;
    hr_strings frames;
    size_t *starts; /* of each clip, in `frames` */
    size_t count, capacity;
} clip_set;

/* Keeps the images that lie directly in a subfolder, in the order of their paths. */
static hr_error *find_frames(clip_set *set, hr_strings *warnings) {
    hr_left_out *left_out = &set->reader.left_out;
    const hr_strings no_patterns = {0};
    hr_catalog all = {0};
    hr_error *error = hr_root_scan(&set->root, &all,
                                   (hr_folder_scan){&no_patterns, .left_out = left_out,
                                                    .warnings = warnings, .only_images = true});
    for (size_t i = 0; !error && i < all.paths.count; i++) {
        const char *path = hr_strings_at(&all.paths, i), *slash = strchr(path, '/');
        error = slash && !strchr(slash + 1, '/') ? hr_strings_add(&set->frames, "%s", path)
                                                 : hr_leave_out(left_out, path, "", "");
    }
    hr_catalog_free(&all);
    hr_strings_sort(&set->frames);
    return error;
}

/* Where the video that starts at frame `begin` ends. */
static size_t find_video_end(const hr_strings *frames, size_t begin) {
    const char *first = hr_strings_at(frames, begin);
    size_t end = begin, folder_length = strcspn(first, "/") + 1;
    while (end < frames->count && strncmp(first, hr_strings_at(frames, end), folder_length) == 0)
        end++;
    return end;
}

static hr_error *add_clips(const hr_call *call, clip_set *set, size_t begin, size_t end) {
    const size_t reach =
        (size_t)(hr_integer(call, &sequence_length) - 1) * (size_t)hr_integer(call, &stride);
    for (size_t i = begin; i < end; i++) {
        hr_fingerprint(&set->reader, hr_strings_at(&set->frames, i), 0);
        if (begin + reach >= end)
            HR_TRY(hr_leave_out(&set->reader.left_out, hr_strings_at(&set->frames, i), "", ""));
    }
    for (size_t i = begin; i + reach < end; i += (size_t)hr_integer(call, &step)) {
        if (!hr_reserve(&set->starts, &set->capacity, set->count + 1, sizeof *set->starts))
            return hr_out_of_memory();
        set->starts[set->count++] = i;
    }
    return NULL;
}

static hr_error *create(const hr_call *call, hr_setup setup, void **state) {
    const char *root = hr_string(call, &file_root);
    clip_set *set = *state = calloc(1, sizeof *set);
    if (!set)
        return hr_out_of_memory();
    HR_TRY(hr_root_open(&set->root, setup.directory, root, strlen(root)));
    HR_TRY(find_frames(set, setup.warnings));
    for (size_t begin = 0, end; begin < set->frames.count; begin = end) {
        end = find_video_end(&set->frames, begin);
        HR_TRY(add_clips(call, set, begin, end));
    }
    if (!set->frames.count || !set->count)
        return hr_fail(HR_ERROR_DATA,
                       "no subfolder of %s has enough images for `sequence_length` and `stride`",
                       root);
    set->reader.versions = calloc(set->frames.count, sizeof *set->reader.versions);
    return set->reader.versions ? hr_start_reader(call, setup, (int64_t)set->count, &set->reader)
                                : hr_out_of_memory();
}

static void destroy(void *state) {
    clip_set *set = state;
    hr_reader_free(&set->reader);
    hr_strings_free(&set->frames);
    hr_root_free(&set->root);
    free(set->starts);
    free(set);
}

/* The first frame shapes the output. */
static hr_error *decode_frame(const hr_call *call, hr_bytes file, int index) {
    hr_tensor *clip = call->outputs[0];
    hr_image_header header;
    HR_TRY(hr_image_read_header(file, &header));
    header.orientation = 1;
    if (header.dtype == HR_FLOAT32)
        return hr_fail(HR_ERROR_DATA, "the %s has floating-point, signed or 32-bit samples",
                       header.codec->name);
    if ((int64_t)header.height * header.width > HR_DEFAULT_MAX_PIXELS)
        return hr_fail(HR_ERROR_DATA, "the frame is over the limit of %d pixels",
                       HR_DEFAULT_MAX_PIXELS);
    const hr_colour colour = (hr_colour)hr_integer(call, &image_type);
    const hr_tensor wanted = {NULL,
                              clip->source,
                              HR_UINT8,
                              4,
                              {hr_integer(call, &sequence_length), header.height, header.width,
                               hr_colour_channels(colour, &header)},
                              "FHWC"};
    if (!index) {
        *clip = wanted;
        HR_TRY(hr_allocate_output(call, 0));
    }
    if (!hr_tensor_same_shape(clip, &wanted))
        return hr_fail(HR_ERROR_DATA,
                       "the frame is %d x %d with %d channel(s), unlike the first of its clip",
                       header.width, header.height, (int)wanted.shape[3]);
    return hr_decode_whole_image(file, &header, colour, hr_tensor_frame(clip, index).data);
}

/* All the files are read before any is decoded, since a read that would wait starts this again. */
static hr_error *prepare(const hr_call *call, void *job) {
    const clip_set *set = call->state;
    const int length = hr_integer(call, &sequence_length);
    hr_tensor *output = call->outputs[0], *files;
    size_t clip;
    HR_TRY(hr_choose_sample(call, &clip));
    HR_TRY(hr_call_allocate(call, (size_t)length * sizeof *files, (void **)&files));
    for (int i = 0; i < length; i++) {
        size_t index = set->starts[clip] + (size_t)i * (size_t)hr_integer(call, &stride);
        hr_sample_file file;
        HR_TRY(hr_root_locate(call, &set->root, index, hr_strings_at(&set->frames, index), &file));
        HR_TRY(hr_give_file(call, &file));
        files[i] = *output;
    }
    for (int i = 0; i < length; i++) {
        output->source = files[i].source; /* so that an error names the frame */
        HR_TRY(decode_frame(call, (hr_bytes){files[i].data, (size_t)files[i].shape[0]}, i));
    }
    output->source = files[0].source;
    return NULL;
}

const hr_operator hr_op_readers_sequence = {
    .name = "readers.sequence",
    .help =
        "Reads and decodes clips without end, from videos that are stored as folders of images. "
        "A clip is FHWC, and never reaches past its video's end.",
    .devices = HR_ON_CPU,
    .outputs = 1,
    .parameters = HR_PARAMETERS(&file_root, &sequence_length, &step, &stride, &image_type,
                                HR_READER_PARAMETERS),
    .create = create,
    .destroy = destroy,
    .prepare = prepare,
    HR_READER,
};
