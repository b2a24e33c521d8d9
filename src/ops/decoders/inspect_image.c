#include "ops/decoders/decoding.h"
#include "ops/tensor/axes.h"

/* Decodes every row into the same place. */
static hr_error *decode_to_nowhere(const hr_call *call, hr_bytes file,
                                   const hr_image_header *header, char *damage) {
    int channels = hr_colour_channels(HR_COLOUR_RGB, header);
    hr_decode_target target = {.region = {0, 0, header->height, header->width},
                               .pixel_step = channels,
                               .channels = channels};
    hr_decoding decoding = {file, header, &target, .damage = damage};
    decoding.dtype = header->dtype == HR_FLOAT32 ? HR_FLOAT32 : HR_UINT8;
    HR_TRY(hr_call_allocate(call, (size_t)header->width * channels * hr_dtype_size(decoding.dtype),
                            &decoding.output));
    return hr_image_decode(&decoding);
}

static hr_error *prepare(const hr_call *call, void *job) {
    hr_bytes file;
    hr_image_header header;
    char *damage;
    HR_TRY(hr_peek_at_image(call, &file, &header));
    HR_TRY(hr_check_pixel_count(call, &header));
    HR_TRY(hr_call_allocate(call, HR_DAMAGE_BYTES, (void **)&damage));
    *damage = 0;
    HR_TRY(decode_to_nowhere(call, file, &header, damage));
    hr_shape_like(call->outputs[1],
                  &(hr_tensor){.dtype = HR_UINT8, .ndim = 1, .shape = {(int64_t)strlen(damage)}});
    call->outputs[1]->data = damage;
    int codec = 0, height, width;
    while (hr_codec_at(codec) != header.codec)
        codec++;
    hr_upright_size(&header, &height, &width);
    const int64_t facts[] = {codec,           height,       width,
                             header.channels, header.dtype, header.orientation};
    return hr_write_numbers(call, 0, HR_INT32, facts, HR_INT64, HR_COUNT_OF(facts));
}

const hr_operator hr_op_inspect_image = {
    .name = "_inspect_image",
    .help = "Decodes each file in full. Gives its codec's index, height, width, channels, type and "
            "orientation, and as text any damage that the decoder passed over.",
    .devices = HR_ON_CPU,
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 2,
    .kind = HR_KIND_HOST,
    .flags = HR_OP_READS_DATA,
    .parameters = HR_PARAMETERS(&hr_max_pixels),
    .prepare = prepare,
};
