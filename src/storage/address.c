#include "storage/address.h"

#include "base/secrets.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

bool hr_is_address(const char *path) {
    const char *end = path;
    while (isalnum((unsigned char)*end) || *end == '+')
        end++;
    return end > path && strncmp(end, "://", 3) == 0;
}

const char *hr_shown_address(const char *address, char shown[PATH_MAX]) {
    if (!hr_is_address(address))
        return address;
    snprintf(shown, PATH_MAX, "%s", address);
    hr_hide_secrets(shown);
    return shown;
}
