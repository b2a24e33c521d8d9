#include "storage/remote/keys.h"

#include <stdlib.h>
#include <string.h>

#define WHITE_SPACE " \t\r\n"

static hr_error *copy(const char *text, const char *name, char **result) {
    text = text ? text + strspn(text, WHITE_SPACE) : "";
    size_t length = 0;
    while ((unsigned char)text[length] >= ' ' && text[length] != 127)
        length++;
    if (text[length + strspn(text + length, WHITE_SPACE)])
        return hr_fail(HR_ERROR_STORAGE, "the %s holds a control character", name);
    while (length && text[length - 1] == ' ')
        length--;
    return length && !(*result = strndup(text, length)) ? hr_out_of_memory() : NULL;
}

static hr_error *fill(hr_keys *keys, const char *key_id, const char *secret, const char *token) {
    HR_TRY(copy(key_id, "key ID", &keys->key_id));
    HR_TRY(copy(secret, "secret key", &keys->secret));
    HR_TRY(copy(token, "token", &keys->token));
    return !keys->key_id == !keys->secret
               ? NULL
               : hr_fail(HR_ERROR_STORAGE, "only one of the key ID and the secret key is set");
}

hr_error *hr_keys_set(hr_keys *keys, const char *key_id, const char *secret, const char *token) {
    hr_keys copies = {0};
    hr_error *error = fill(&copies, key_id, secret, token);
    hr_keys_free(error ? &copies : keys);
    if (!error)
        *keys = copies;
    return error;
}

static bool is_equal(const char *first, const char *second) {
    return first && second ? strcmp(first, second) == 0 : first == second;
}

bool hr_keys_are_equal(const hr_keys *first, const hr_keys *second) {
    return is_equal(first->key_id, second->key_id) && is_equal(first->secret, second->secret) &&
           is_equal(first->token, second->token);
}

void hr_keys_free(hr_keys *keys) {
    free(keys->key_id);
    free(keys->secret);
    free(keys->token);
    *keys = (hr_keys){0};
}
