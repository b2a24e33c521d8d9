/* Images that are compressed in tiles, as fpack writes them. Each tile is a row of a table. */
#pragma once

#include "formats/fits/unit.h"
#include "storage/file.h"

/* Fills `image`, which has its stored type, its shape and its memory. */
hr_error *hr_fits_read_tiles(const hr_fits_unit *unit, hr_allocator allocator,
                             const hr_tensor *image);
