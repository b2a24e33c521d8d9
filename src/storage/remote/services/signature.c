#include "storage/remote/services/signature.h"

#include "base/portable.h"
#include "storage/remote/http/url.h"

#include <sodium.h>
#include <string.h>

#define ALGORITHM "AWS4-HMAC-SHA256"
#define HASH_OF_NOTHING "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

enum { DIGEST_BYTES = crypto_hash_sha256_BYTES, HEX_BYTES = 2 * DIGEST_BYTES + 1 };

typedef struct signing {
    const hr_keys *keys;
    const char *region, *header_names;
    hr_url url;
    char day[sizeof "20260101"], moment[sizeof "20260101T000000Z"];
} signing;

/* `digest` may be the key. */
static void authenticate(const void *key, size_t key_size, const char *text,
                         uint8_t digest[DIGEST_BYTES]) {
    crypto_auth_hmacsha256_state state;
    crypto_auth_hmacsha256_init(&state, key, key_size);
    crypto_auth_hmacsha256_update(&state, (const uint8_t *)text, strlen(text));
    crypto_auth_hmacsha256_final(&state, digest);
}

/* Hashes what Amazon calls the canonical request. False if memory ran out. */
static bool hash_request(const signing *work, char hex[HEX_BYTES]) {
    const char *path = work->url.path, *query = path + strcspn(path, "?");
    hr_text text = {0};
    hr_text_append(&text, "GET\n%.*s%s\n%s\n", (int)(query - path), path, query == path ? "/" : "",
                   query + (*query == '?'));
    hr_text_append(&text, "host:%.*s\nx-amz-content-sha256:" HASH_OF_NOTHING "\nx-amz-date:%s\n",
                   work->url.host_length, work->url.host, work->moment);
    if (work->keys->token)
        hr_text_append(&text, "x-amz-security-token:%s\n", work->keys->token);
    hr_text_append(&text, "\n%s\n" HASH_OF_NOTHING, work->header_names);
    uint8_t digest[DIGEST_BYTES];
    crypto_hash_sha256(digest, (const uint8_t *)text.data, text.length);
    sodium_bin2hex(hex, HEX_BYTES, digest, sizeof digest);
    bool is_done = !text.failed;
    hr_text_free(&text);
    return is_done;
}

/* Replaces the request's hash with its signature. False if memory ran out. */
static bool sign_hash(const signing *work, char hex[HEX_BYTES]) {
    hr_text secret = {0}, statement = {0};
    hr_text_append(&secret, "AWS4%s", work->keys->secret);
    hr_text_append(&statement, ALGORITHM "\n%s\n%s/%s/s3/aws4_request\n%s", work->moment, work->day,
                   work->region, hex);
    bool has_memory = !secret.failed && !statement.failed;
    if (has_memory) {
        uint8_t digest[DIGEST_BYTES];
        const char *steps[] = {work->region, "s3", "aws4_request", statement.data};
        authenticate(secret.data, secret.length, work->day, digest);
        for (size_t i = 0; i < HR_COUNT_OF(steps); i++)
            authenticate(digest, sizeof digest, steps[i], digest);
        sodium_bin2hex(hex, HEX_BYTES, digest, sizeof digest);
    }
    hr_text_free(&secret);
    hr_text_free(&statement);
    return has_memory;
}

hr_error *hr_sign(const hr_keys *keys, const char *region, const char *url, time_t now,
                  hr_strings *headers) {
    signing work = {keys, region,
                    keys->token ? "host;x-amz-content-sha256;x-amz-date;x-amz-security-token"
                                : "host;x-amz-content-sha256;x-amz-date"};
    if (!keys->key_id)
        return hr_fail(HR_ERROR_STORAGE, "the credentials have no key ID and secret key");
    if (!hr_parse_url(url, &work.url))
        return hr_fail(HR_ERROR_STORAGE, "the request has no host");
    struct tm date;
    gmtime_r(&now, &date);
    strftime(work.day, sizeof work.day, "%Y%m%d", &date);
    strftime(work.moment, sizeof work.moment, "%Y%m%dT%H%M%SZ", &date);
    char hex[HEX_BYTES];
    if (!hash_request(&work, hex) || !sign_hash(&work, hex))
        return hr_out_of_memory();
    HR_TRY(hr_strings_add(headers, "Host: %.*s", work.url.host_length, work.url.host));
    HR_TRY(hr_strings_add(headers, "x-amz-content-sha256: " HASH_OF_NOTHING));
    HR_TRY(hr_strings_add(headers, "x-amz-date: %s", work.moment));
    if (keys->token)
        HR_TRY(hr_strings_add(headers, "x-amz-security-token: %s", keys->token));
    return hr_strings_add(headers,
                          "Authorization: " ALGORITHM
                          " Credential=%s/%s/%s/s3/aws4_request, SignedHeaders=%s, Signature=%s",
                          keys->key_id, work.day, region, work.header_names, hex);
}
