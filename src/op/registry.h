/* Every operator, in the order of their names. The build generates the list. */
#pragma once

#include "op/operator.h"

/* Ends in NULL. */
extern const hr_operator *const hr_operators[];
