#include "input.h"

void fuzz(hr_bytes input) {
    assert_in_range(hr_exif_orientation(input), 1, 8);
}
