/* 3x3 matrices. */
#pragma once

#include <stdbool.h>

/* Returns false, and leaves the matrix alone, if it has no inverse. */
bool hr_invert_matrix(double matrix[3][3]);
