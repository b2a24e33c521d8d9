#include "jpeg_comparison.h"

static void every_sampling_window_and_turn_matches_libjpeg(void **state) {
    for (int i = 0; i < 1500; i++) {
        hr_bytes file = make_jpeg(draw_recipe());
        assert_int_equal(compare_decoders(file), DECODED);
        free((void *)file.data);
    }
    assert_true(decoded_by_baseline > 700);
}

/* These span several tiles of pixels, groups of DC sums and long pieces. */
static void large_files_match_too(void **state) {
    for (int i = 0; i < 120; i++) {
        jpeg_recipe recipe = draw_recipe();
        const int longer = draw(500, 1700), shorter = draw(60, 150);
        recipe.width = i % 4 ? longer : shorter;
        recipe.height = i % 4 ? shorter : longer;
        recipe.restart_interval *= draw(1, 150);
        hr_bytes file = make_jpeg(recipe);
        assert_int_equal(compare_decoders(file), DECODED);
        free((void *)file.data);
    }
}

static jpeg_recipe draw_progressive(void) {
    jpeg_recipe recipe = draw_recipe();
    recipe.luma_across = draw(1, 2);
    recipe.luma_down = draw(1, 2);
    recipe.width += 4;
    recipe.restart_interval = 0;
    recipe.scans = draw(0, 1) ? USUAL_SCANS : SEPARATE_SCANS;
    return recipe;
}

static void progressive_files_match_too(void **state) {
    for (int i = 0; i < 500; i++) {
        hr_bytes file = make_jpeg(draw_progressive());
        assert_int_equal(compare_decoders(file), DECODED);
        free((void *)file.data);
    }
    assert_true(decoded_by_progressive_kernel > 400); /* a tenth have too many scans for it */
}

static void a_cut_file_is_refused(void **state) {
    for (int i = 0; i < 400; i++) {
        hr_bytes file = make_jpeg(i % 4 ? draw_recipe() : draw_progressive());
        size_t size = (size_t)draw(1, (int)file.size - 4);
        uint8_t *cut = memcpy(noise(size), file.data, size);
        assert_int_equal(compare_decoders((hr_bytes){cut, size}), REFUSED);
        free(cut);
        free((void *)file.data);
    }
}

static void damage_is_never_misread(void **state) {
    static const uint8_t telling[] = {0x00, 0xFF, 0xD0, 0xD1, 0xD9, 0x11, 0x22};
    int outcomes[3] = {0};
    decoded_by_progressive_kernel = 0;
    for (int i = 0; i < 600; i++) {
        hr_bytes file = make_jpeg(i % 3 ? draw_recipe() : draw_progressive());
        for (int variant = 0; variant < 10; variant++) {
            uint8_t *data = memcpy(noise(file.size), file.data, file.size);
            for (int edits = draw(1, 4); edits > 0; edits--)
                data[draw(2, (int)file.size - 1)] =
                    draw(0, 1) ? (uint8_t)draw(0, 255) : telling[draw(0, sizeof telling - 1)];
            outcomes[compare_decoders((hr_bytes){data, file.size})]++;
            free(data);
        }
        free((void *)file.data);
    }
    for (int i = 0; i < 3; i++)
        assert_true(outcomes[i] > 200);
    assert_true(decoded_by_progressive_kernel > 200);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_sampling_window_and_turn_matches_libjpeg),
        cmocka_unit_test(large_files_match_too),
        cmocka_unit_test(progressive_files_match_too),
        cmocka_unit_test(a_cut_file_is_refused),
        cmocka_unit_test(damage_is_never_misread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
