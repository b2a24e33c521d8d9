#include "codecs/video/colour.h"

typedef struct matrix {
    double rows[3][3];
} matrix;

/* From luma in [0, 1] and chroma in [-1/2, 1/2], given the shares of red and blue in luma. */
static matrix from_shares(double red, double blue) {
    double green = 1 - red - blue;
    return (matrix){{{1, 0, 2 * (1 - red)},
                     {1, -2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green},
                     {1, 2 * (1 - blue), 0}}};
}

static matrix to_rgb(int32_t code) {
    switch (code) {
    case HR_MATRIX_GBR:
        return (matrix){{{0, 0, 1}, {1, 0, 0}, {0, 1, 0}}};
    case HR_MATRIX_YCGCO:
        return (matrix){{{1, -1, 1}, {1, 1, 0}, {1, -1, -1}}};
    case HR_MATRIX_BT709:
        return from_shares(0.2126, 0.0722);
    case HR_MATRIX_FCC:
        return from_shares(0.30, 0.11);
    case HR_MATRIX_SMPTE240:
        return from_shares(0.212, 0.087);
    case HR_MATRIX_BT2020:
    case HR_MATRIX_BT2020 + 1: /* constant luminance, which FFmpeg converts alike */
        return from_shares(0.2627, 0.0593);
    default:
        return from_shares(0.299, 0.114);
    }
}

static void keep_stored_values(hr_planes_job *job, const hr_video_picture *picture) {
    for (int c = 0; c < 3; c++) {
        bool has_plane = c < picture->plane_count;
        for (int p = 0; p < 3; p++)
            job->weights[c][p] = (has_plane && p == c) << 16;
        job->offsets[c] = has_plane ? 0 : 128 << job->fraction_bits;
    }
}

/* With 12 bits, the largest sum is about 550 * 2^20, which fits an int. */
void hr_set_video_colours(hr_planes_job *job, const hr_video_picture *picture, hr_colour colour) {
    const int extra_bits = picture->depth - 8;
    job->fraction_bits = 16 + extra_bits;
    if (colour == HR_COLOUR_YCBCR) {
        keep_stored_values(job, picture);
        return;
    }
    const matrix m = to_rgb(picture->plane_count == 1 ? HR_MATRIX_BT601 : picture->matrix);
    for (int c = 0; c < 3; c++) {
        job->offsets[c] = 0;
        for (int p = 0; p < 3; p++) {
            bool is_chroma = p && picture->matrix != HR_MATRIX_GBR;
            int zero = (is_chroma ? 128 : picture->is_full_range ? 0 : 16) << extra_bits;
            int range = picture->is_full_range ? (1 << picture->depth) - 1
                                               : (is_chroma ? 224 : 219) << extra_bits;
            double share = m.rows[colour == HR_COLOUR_BGR ? 2 - c : c][p];
            job->weights[c][p] = p < picture->plane_count
                                     ? (int)lround(ldexp(share * 255 / range, job->fraction_bits))
                                     : 0;
            job->offsets[c] -= job->weights[c][p] * zero;
        }
    }
}
