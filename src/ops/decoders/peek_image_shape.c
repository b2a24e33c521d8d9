#include "ops/decoders/decoding.h"
#include "ops/tensor/axes.h"

static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type.", .initial = HR_NUMBERS(HR_INT64));

static const hr_parameter image_type = HR_PARAMETER(
    INT, "image_type", "Gives the channels of this `output_type`. The default is the file's own.",
    .max = HR_COLOUR_AS_STORED, .initial = HR_NUMBERS(HR_COLOUR_AS_STORED));

static hr_error *prepare(const hr_call *call, void *unused) {
    hr_bytes file;
    hr_image_header header;
    int height, width;
    HR_TRY(hr_peek_at_image(call, &file, &header));
    hr_upright_size(&header, &height, &width);
    hr_colour colour = (hr_colour)hr_integer(call, &image_type);
    const int64_t shape[] = {height, width, hr_colour_channels(colour, &header)};
    return hr_write_numbers(call, 0, (hr_dtype)hr_integer(call, &dtype), shape, HR_INT64, 3);
}

const hr_operator hr_op_peek_image_shape = {
    .name = "peek_image_shape",
    .help = "Gives the height, width and channels of each image file, from its headers alone.",
    .devices = HR_ON_CPU,
    HR_ONE_TO_ONE,
    .kind = HR_KIND_HOST,
    .flags = HR_OP_READS_DATA,
    .parameters =
        HR_PARAMETERS(&dtype, &image_type, &hr_adjust_orientation, &hr_adjust_tiff_orientation),
    .prepare = prepare,
};
