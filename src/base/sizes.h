/* Arrays that grow, with their sizes checked. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Makes room for `needed` items in the heap array whose pointer is at `array`. */
bool hr_reserve(void *array, size_t *capacity, size_t needed, size_t item_size);
