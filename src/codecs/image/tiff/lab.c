/* Pillow converts Lab with LittleCMS, which interpolates in a coarse table. Near the edge of sRGB's
 * gamut that is up to 50 levels from the exact formula, so this uses a table of the same size. */
#include "codecs/image/tiff/lab.h"

#include <math.h>
#include <pthread.h>

enum { CELLS = 32, NODES = CELLS + 1 };

static uint16_t table[NODES * NODES * NODES][3];

/* X, Y or Z as a share of white's. */
static double expand(double value) {
    return value > 6.0 / 29 ? value * value * value : (value - 4.0 / 29) * 108 / 841;
}

static double apply_srgb_curve(double light) {
    light = fmin(fmax(light, 0), 1);
    return light > 0.0031308 ? 1.055 * pow(light, 1 / 2.4) - 0.055 : 12.92 * light;
}

static double place_of_node(int node) {
    return round(node * (double)UINT16_MAX / CELLS) / UINT16_MAX;
}

static void fill_table(void) {
    /* From the results of `expand` to linear sRGB, with Bradford's adaptation from D50. */
    static const double matrix[3][3] = {{3.0219825, -1.6172090, -0.4047735},
                                        {-0.9437093, 1.9161301, 0.0275792},
                                        {0.0693876, -0.2289939, 1.1596063}};
    for (int i = 0; i < NODES * NODES * NODES; i++) {
        double lightness = (100 * place_of_node(i / NODES / NODES) + 16) / 116;
        double x = expand(lightness + (255 * place_of_node(i / NODES % NODES) - 128) / 500);
        double y = expand(lightness);
        double z = expand(lightness - (255 * place_of_node(i % NODES) - 128) / 200);
        for (int c = 0; c < 3; c++) {
            double light = matrix[c][0] * x + matrix[c][1] * y + matrix[c][2] * z;
            table[i][c] = (uint16_t)lround(UINT16_MAX * apply_srgb_curve(light));
        }
    }
}

/* How far a pixel lies into its cell along one axis of the table. */
typedef struct axis {
    int64_t fraction; /* of 65536 */
    int stride;
} axis;

static void put_larger_first(axis *first, axis *second) {
    if (first->fraction < second->fraction) {
        axis smaller = *first;
        *first = *second;
        *second = smaller;
    }
}

/* Tetrahedral interpolation: it crosses the cell one axis at a time, largest fraction first. */
void hr_lab_to_rgb(int64_t pixel[3], int64_t white) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_table);
    int64_t scale = white == UINT8_MAX ? 257 : 1;
    axis axes[3] = {{.stride = NODES * NODES}, {.stride = NODES}, {.stride = 1}};
    int corner = 0;
    for (int i = 0; i < 3; i++) {
        int64_t place = (pixel[i] * scale * CELLS * 65536 + UINT16_MAX / 2) / UINT16_MAX;
        int cell = pixel[i] == white ? CELLS - 1 : (int)(place >> 16);
        axes[i].fraction = place - ((int64_t)cell << 16);
        corner += cell * axes[i].stride;
    }
    put_larger_first(&axes[0], &axes[1]);
    put_larger_first(&axes[1], &axes[2]);
    put_larger_first(&axes[0], &axes[1]);
    for (int c = 0; c < 3; c++) {
        int64_t sum = ((int64_t)table[corner][c] << 16) + 32768;
        for (int i = 0, node = corner; i < 3; node += axes[i++].stride)
            sum += (table[node + axes[i].stride][c] - table[node][c]) * axes[i].fraction;
        pixel[c] = ((sum >> 16) * white + UINT16_MAX / 2) / UINT16_MAX;
    }
}
