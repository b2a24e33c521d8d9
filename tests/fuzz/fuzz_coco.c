#include "input.h"

#include "formats/coco/coco.h"

void fuzz(hr_bytes input) {
    hr_coco coco = {0};
    hr_coco_options options = {0.1, draw(0, 3), draw(0, 1), draw(HR_COCO_BOXES, HR_COCO_PIXELS)};
    hr_strings warnings = {0};
    bool is_read = succeeds(hr_coco_read(&coco, as_file(input), options, &warnings));
    for (size_t i = 0; is_read && i < coco.image_count; i++) {
        size_t pixels = (size_t)coco.images[i].height * (size_t)coco.images[i].width;
        if (pixels && pixels <= 1 << 14)
            succeeds(hr_coco_draw_mask(&coco, &coco.images[i], allocate_exactly(pixels),
                                       allocate_exactly(pixels * sizeof(int32_t))));
    }
    hr_strings_free(&warnings);
    hr_coco_free(&coco);
}
