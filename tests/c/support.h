/* What the C tests share. */
#pragma once

#include "base/random.h"
#include "codecs/image/codec.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

void assert_ok(hr_error *error);
/* Consumes `error`. */
void assert_fails(hr_error *error, hr_error_kind kind, const char *fragment);

/* In [low, high], from one seeded sequence. */
int draw(int low, int high);
void restart_draws(uint64_t position);
/* Exactly `bytes` of noise, so that a sanitizer sees any access past them. */
void *noise(size_t bytes);

typedef struct jpeg_recipe {
    int height, width, components;
    int luma_across, luma_down, quality, restart_interval;
    bool optimizes;
    enum { ONE_SCAN, USUAL_SCANS, SEPARATE_SCANS } scans;
} jpeg_recipe;

jpeg_recipe draw_recipe(void);
/* Made by libjpeg-turbo. The caller frees the data. */
hr_bytes make_jpeg(jpeg_recipe recipe);
