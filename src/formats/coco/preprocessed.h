/* The folder of binary files in which DALI keeps COCO's annotations once it has parsed them.
 *
 * The names are a line each. Every other file is a uint32 count and then so many items, in the
 * machine's byte order. The images' items follow one another, so only their counts are needed, and
 * the files of offsets are written just for DALI. */
#pragma once

#include "base/bytes.h"
#include "formats/coco/coco.h"

typedef enum hr_coco_part {
    HR_COCO_NAMES,
    HR_COCO_OBJECT_COUNTS,
    HR_COCO_BOX_VALUES,
    HR_COCO_LABELS,
    HR_COCO_IDS,
    /* For masks. A polygon is its object's number in its image, its first vertex and its end. */
    HR_COCO_POLYGON_COUNTS,
    HR_COCO_POLYGON_ROWS,
    HR_COCO_VERTICES,
    /* For masks of pixels. A run-length mask is its height, its width and its number of runs, as
     * uint64, and then the runs. */
    HR_COCO_HEIGHTS,
    HR_COCO_WIDTHS,
    HR_COCO_RUN_MASK_COUNTS,
    HR_COCO_RUN_MASK_OBJECTS,
    HR_COCO_RUN_MASKS,
    /* These are never read. */
    HR_COCO_OBJECT_OFFSETS,
    HR_COCO_POLYGON_OFFSETS,
    HR_COCO_VERTEX_OFFSETS,
    HR_COCO_VERTEX_COUNTS,
    HR_COCO_RUN_MASK_OFFSETS,
    HR_COCO_PARTS,
} hr_coco_part;

/* What is wanted of the annotations. */
typedef struct hr_coco_contents {
    int use; /* as in hr_coco_options */
    bool has_ids;
} hr_coco_contents;

const char *hr_coco_part_name(hr_coco_part part);
bool hr_coco_has_part(hr_coco_contents contents, hr_coco_part part);

/* The boxes and vertices stay as they were saved, perhaps with corners or as shares. */
hr_error *hr_coco_read_preprocessed(hr_coco *coco, const char *folder, hr_coco_contents contents);
/* The same, from the files' bytes. */
hr_error *hr_coco_parse_preprocessed(hr_coco *coco, const hr_bytes files[HR_COCO_PARTS],
                                     hr_coco_contents contents);

typedef struct hr_coco_saving {
    hr_coco_contents contents;
    bool has_corners, is_relative;
    const hr_coco_image *const *images;
    size_t image_count;
} hr_coco_saving;

/* Replaces each file in one step, so that several ranks may write the same folder. */
hr_error *hr_coco_write_preprocessed(const hr_coco *coco, const char *folder,
                                     hr_coco_saving saving);
