#include "storage/remote/settings.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

hr_error *hr_storage_timeout(int64_t *timeout) {
    const char *text = HR_SETTING("HEADRACE_STORAGE_TIMEOUT");
    char *end = "";
    double seconds = text ? hr_parse_number(text, &end) : 60;
    if (*end || !(seconds > 0 && seconds <= 1e8))
        return hr_fail(HR_ERROR_STORAGE,
                       "HEADRACE_STORAGE_TIMEOUT must be a positive number of seconds, not \"%s\"",
                       text);
    *timeout = (int64_t)(seconds * HR_SECOND);
    return NULL;
}

bool hr_is_anonymous(void) {
    const char *text = HR_SETTING("HEADRACE_STORAGE_ANONYMOUS");
    return text && strcmp(text, "0") != 0;
}

hr_error *hr_cache_limit(uint64_t *limit) {
    static const char units[] = "KMGT";
    const char *text = HR_SETTING("HEADRACE_CACHE_SIZE");
    char *end;
    double bytes = hr_parse_number(text ? text : "10G", &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        bytes *= (double)(UINT64_C(1024) << 10 * (unit - units));
        end++;
    }
    bool has_end = !*end || strcasecmp(end, "B") == 0 || (unit && strcasecmp(end, "iB") == 0);
    if (!has_end || !(bytes >= 1 && bytes <= 1e18))
        return hr_fail(HR_ERROR_STORAGE,
                       "HEADRACE_CACHE_SIZE must be a size such as 500M or 20G, not \"%s\"", text);
    *limit = (uint64_t)bytes;
    return NULL;
}
