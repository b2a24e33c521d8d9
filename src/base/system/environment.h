/* Environment variables, for threads that read them thousands of times a second. getenv would crash
 * if the program set or removed a variable at that moment, as importing a Python module may. */
#pragma once

#include <stddef.h>

/* The value of the first of the variables that is set and not empty, or NULL. It stays valid, since
 * glibc never frees what setenv has made. */
#define HR_SETTING(...) hr_first_setting((const char *const[]){__VA_ARGS__, NULL})
const char *hr_first_setting(const char *const *names);
