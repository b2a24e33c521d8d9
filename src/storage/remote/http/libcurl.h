/* The system's libcurl, which is opened at first use so that local work does not need it. */
#pragma once

#include "base/error.h"

#include <curl/curl.h>

#define HR_CURL_FUNCTIONS(EACH)                                                                    \
    EACH(global_init)                                                                              \
    EACH(easy_init)                                                                                \
    EACH(easy_setopt)                                                                              \
    EACH(easy_getinfo)                                                                             \
    EACH(easy_strerror)                                                                            \
    EACH(easy_cleanup)                                                                             \
    EACH(slist_append)                                                                             \
    EACH(slist_free_all)                                                                           \
    EACH(multi_init)                                                                               \
    EACH(multi_setopt)                                                                             \
    EACH(multi_add_handle)                                                                         \
    EACH(multi_remove_handle)                                                                      \
    EACH(multi_socket_action)                                                                      \
    EACH(multi_info_read)                                                                          \
    EACH(multi_cleanup)

#define HR_CURL_POINTER(name) __typeof__(curl_##name) *(name);
extern struct hr_curl { HR_CURL_FUNCTIONS(HR_CURL_POINTER) } hr_curl;

/* Fills hr_curl. Only one thread at a time may call it. A failure is tried afresh the next time. */
hr_error *hr_load_curl(void);
