#include "support.h"

#include <stdio.h>

#include <jpeglib.h>

void assert_ok(hr_error *error) {
    if (error) {
        fail_msg("%s", hr_error_message(error));
        abort(); /* not reached, which the analyser cannot know */
    }
}

void assert_fails(hr_error *error, hr_error_kind kind, const char *fragment) {
    assert_non_null(error);
    if (!strstr(hr_error_message(error), fragment))
        fail_msg("\"%s\" lacks \"%s\"", hr_error_message(error), fragment);
    assert_int_equal(hr_error_kind_of(error), kind);
    hr_error_free(error);
}

static uint64_t draws;

void restart_draws(uint64_t position) {
    draws = position;
}

int draw(int low, int high) {
    return low + hr_random_below((hr_random){1, 0}, draws++, high - low + 1);
}

void *noise(size_t bytes) {
    uint8_t *data = malloc(bytes);
    assert_non_null(data);
    uint32_t state = (uint32_t)draw(0, 1 << 30);
    for (size_t i = 0; i < bytes; i++) {
        state = state * 1664525 + 1013904223;
        data[i] = (uint8_t)(state >> 24);
    }
    return data;
}

jpeg_recipe draw_recipe(void) {
    int across = draw(1, draw(2, 4));
    return (jpeg_recipe){
        .height = draw(1, 120),
        .width = draw(1, 150),
        .components = draw(0, 5) ? 3 : 1,
        .luma_across = across,
        .luma_down = draw(1, across > 2 ? 2 : draw(2, 4)),
        .quality = draw(5, 97),
        .restart_interval = draw(0, 1) * draw(1, 9),
        .optimizes = draw(0, 1),
    };
}

static void write_rows(struct jpeg_compress_struct *jpeg, jpeg_recipe recipe) {
    int length = recipe.width * recipe.components;
    for (int y = 0; y < recipe.height; y++) {
        uint8_t *row = noise((size_t)length);
        for (int i = 0; i < length; i++)
            row[i] = (uint8_t)(row[i] / 8 + (i / 3 + y) * (1 + i % 3));
        jpeg_write_scanlines(jpeg, &row, 1);
        free(row);
    }
}

enum { MOST_SCANS = 3 * 3 * 4 };

/* For each component alone: its DC and two bands, each in up to four steps of precision. */
static int draw_scans(int components, jpeg_scan_info *scans) {
    int count = 0;
    for (int c = 0; c < components; c++) {
        const int starts[] = {0, 1, draw(2, 63), 64};
        for (int band = 0; band < 3; band++)
            for (int top = draw(0, 3), bit = top; bit >= 0; bit--)
                scans[count++] = (jpeg_scan_info){
                    1, {c}, starts[band], starts[band + 1] - 1, bit < top ? bit + 1 : 0, bit};
    }
    return count;
}

hr_bytes make_jpeg(jpeg_recipe recipe) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    unsigned char *data = NULL;
    unsigned long size = 0;
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &data, &size);
    jpeg.image_height = (JDIMENSION)recipe.height;
    jpeg.image_width = (JDIMENSION)recipe.width;
    jpeg.input_components = recipe.components;
    jpeg.in_color_space = recipe.components == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, recipe.quality, TRUE);
    jpeg.comp_info[0].h_samp_factor = recipe.luma_across;
    jpeg.comp_info[0].v_samp_factor = recipe.luma_down;
    jpeg.restart_interval = (unsigned)recipe.restart_interval;
    jpeg.optimize_coding = recipe.optimizes;
    jpeg_scan_info scans[MOST_SCANS];
    if (recipe.scans == USUAL_SCANS)
        jpeg_simple_progression(&jpeg);
    if (recipe.scans == SEPARATE_SCANS) {
        jpeg.num_scans = draw_scans(recipe.components, scans);
        jpeg.scan_info = scans;
    }
    jpeg_start_compress(&jpeg, TRUE);
    write_rows(&jpeg, recipe);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    return (hr_bytes){data, size};
}
