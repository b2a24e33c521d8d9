/* The images in FITS files. */
#pragma once

#include "formats/fits/unit.h"
#include "storage/file.h"

/* Replaces a file that was compressed as a whole, as .fits.gz, with what is in it. */
hr_error *hr_fits_unpack(hr_bytes *file, hr_allocator allocator);
/* Gives the physical values, in the narrowest type that holds whatever BSCALE and BZERO can make of
 * the stored ones. The slowest axis comes first. An image is at most HR_MAX_RECORD_BYTES. */
hr_error *hr_fits_read_image(const hr_fits_unit *unit, hr_allocator allocator, hr_tensor *image);
