/* COCO's preprocessed files, in hr_coco_part's order, with "NEXT" between them. */
#include "formats/coco/preprocessed.h"
#include "input.h"

void fuzz(hr_bytes input) {
    hr_bytes files[HR_COCO_PARTS];
    for (int part = 0; part < HR_COCO_PARTS; part++) {
        const uint8_t *end = memmem(input.data, input.size, "NEXT", 4);
        size_t size = end ? (size_t)(end - input.data) : input.size;
        files[part] = (hr_bytes){memcpy(allocate_exactly(size), input.data, size), size};
        input = hr_bytes_after(input, size + 4);
    }
    hr_coco coco = {0};
    hr_coco_contents contents = {draw(HR_COCO_BOXES, HR_COCO_PIXELS), draw(0, 1)};
    bool is_read = succeeds(hr_coco_parse_preprocessed(&coco, files, contents));
    for (size_t i = 0; is_read && i < coco.image_count; i++) {
        size_t pixels = (size_t)coco.images[i].height * (size_t)coco.images[i].width;
        if (pixels && pixels <= 1 << 14)
            succeeds(hr_coco_draw_mask(&coco, &coco.images[i], allocate_exactly(pixels),
                                       allocate_exactly(pixels * sizeof(int32_t))));
    }
    hr_coco_free(&coco);
}
