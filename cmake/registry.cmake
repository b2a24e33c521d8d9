# Lists every `const hr_operator hr_op_NAME` under src/ops, so that an operator is one file.
file(GLOB_RECURSE operator_sources CONFIGURE_DEPENDS src/ops/*.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${operator_sources})

set(operators "")
foreach(source IN LISTS operator_sources)
  file(STRINGS ${source} lines REGEX "^const hr_operator hr_op_")
  string(REGEX MATCHALL "hr_op_[a-z0-9_]+" names "${lines}")
  list(APPEND operators ${names})
endforeach()
list(SORT operators)
list(JOIN operators ", " declared)
list(JOIN operators ", &" listed)

file(CONFIGURE OUTPUT registry.c CONTENT [[
#include "op/registry.h"
extern const hr_operator @declared@;
const hr_operator *const hr_operators[] = {&@listed@, NULL};
]] @ONLY)
target_sources(headrace_core PRIVATE ${PROJECT_BINARY_DIR}/registry.c)
