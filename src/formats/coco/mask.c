/* Drawing COCO's masks. A polygon is traced on a grid five times finer than the pixels. Each place
 * where it crosses the middle of a column turns the pixels below on or off. */
#include "formats/coco/coco.h"

#include "base/portable.h"

enum { FINE = 5, MIDDLE = 2 };

typedef struct canvas {
    int height, width;
    uint8_t *toggles; /* column-major, and zero between polygons */
    int32_t *mask;
    int32_t label;
} canvas;

typedef struct point {
    int x, y;
} point;

static void paint(const canvas *c, int y, int x) {
    int32_t *pixel = &c->mask[(size_t)y * (size_t)c->width + (size_t)x];
    *pixel = hr_max(*pixel, c->label);
}

static int across_at(int from, double slope, int steps) {
    return (int)(from + slope * steps + 0.5);
}

/* The fine row at which the edge passes from fine column `x` to the next. `a` is its left end. */
static int find_crossing(point a, point b, int x) {
    int run = b.x - a.x, rise = b.y > a.y ? b.y - a.y : a.y - b.y;
    if (run >= rise) {
        double slope = (double)(b.y - a.y) / run;
        return hr_min(across_at(a.y, slope, x - a.x), across_at(a.y, slope, x + 1 - a.x));
    }
    point top = a.y < b.y ? a : b, bottom = a.y < b.y ? b : a;
    double slope = (double)(bottom.x - top.x) / rise;
    int before = 0;
    for (int after = rise; after - before > 1;) {
        int middle = before + (after - before) / 2;
        *((across_at(top.x, slope, middle) > x) == (slope > 0) ? &after : &before) = middle;
    }
    return top.y + before;
}

/* The first column whose middle is at or right of fine column `x`. */
static int column_from(const canvas *c, int x) {
    return hr_min(hr_max(x - MIDDLE + FINE - 1, 0) / FINE, c->width);
}

static void trace_edge(const canvas *c, point a, point b) {
    point left = a.x < b.x ? a : b, right = a.x < b.x ? b : a;
    for (int x = column_from(c, left.x); x < column_from(c, right.x); x++) {
        int fine_y = find_crossing(left, right, x * FINE + MIDDLE);
        int y = hr_max(fine_y - MIDDLE + FINE - 1, 0) / FINE;
        if (y < c->height)
            c->toggles[(size_t)x * (size_t)c->height + (size_t)y] ^= 1;
    }
}

static point vertex_at(const float *coordinates, size_t index) {
    return (point){(int)(FINE * (double)coordinates[2 * index] + 0.5),
                   (int)(FINE * (double)coordinates[2 * index + 1] + 0.5)};
}

static void draw_polygon(const canvas *c, const float *coordinates, size_t vertices) {
    int left = INT32_MAX / 2, right = 0;
    for (size_t i = 0; i < vertices; i++) {
        point vertex = vertex_at(coordinates, i);
        trace_edge(c, vertex, vertex_at(coordinates, (i + 1) % vertices));
        left = hr_min(left, vertex.x);
        right = hr_max(right, vertex.x);
    }
    for (int x = column_from(c, left); x < column_from(c, right); x++) {
        uint8_t *column = c->toggles + (size_t)x * (size_t)c->height, is_inside = 0;
        for (int y = 0; y < c->height; y++)
            if ((is_inside ^= column[y]))
                paint(c, y, x);
        memset(column, 0, (size_t)c->height);
    }
}

static hr_error *draw_runs(const canvas *c, const uint32_t *runs, size_t count) {
    size_t total = 0, height = (size_t)c->height;
    for (size_t i = 0; i < count; i++)
        total += runs[i];
    if (total != height * (size_t)c->width)
        return hr_fail(HR_ERROR_DATA, "a mask has %zu pixels, but its image is %d x %d", total,
                       c->width, c->height);
    for (size_t i = 0, start = 0; i < count; start += runs[i++])
        for (size_t pixel = start; i % 2 && pixel < start + runs[i]; pixel++)
            paint(c, (int)(pixel % height), (int)(pixel / height));
    return NULL;
}

hr_error *hr_coco_draw_mask(const hr_coco *coco, const hr_coco_image *image, uint8_t *scratch,
                            int32_t *mask) {
    size_t pixels = (size_t)image->height * (size_t)image->width;
    canvas c = {image->height, image->width, memset(scratch, 0, pixels),
                memset(mask, 0, pixels * sizeof *mask)};
    for (size_t i = 0; i < image->object_count; i++) {
        const hr_coco_object *object = &coco->objects[image->first_object + i];
        if (!object->length_count)
            continue;
        const uint32_t *lengths = coco->lengths + object->first_length;
        c.label = object->label;
        if (object->has_runs) {
            for (size_t k = 0; k < object->length_count; k += 1 + lengths[k])
                HR_TRY(draw_runs(&c, lengths + k + 1, lengths[k]));
            continue;
        }
        const float *coordinates = coco->coordinates + object->first_coordinate;
        for (size_t k = 0; k < object->length_count; coordinates += 2 * (size_t)lengths[k++])
            draw_polygon(&c, coordinates, lengths[k]);
    }
    return NULL;
}
