/* An address may hold a credential: a password before its host, or a signature in its query. */
#pragma once

#include <stdbool.h>

/* Cuts the user's part from every address in `text`, and the query from each that is on the web. */
void hr_hide_secrets(char *text);
/* Whether `text` is an address with a password, or with a query that looks like a credential. */
bool hr_has_secret(const char *text);
