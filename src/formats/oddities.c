#include "formats/oddities.h"

#include "storage/address.h"

static void add(hr_oddity *oddity, const char *path, size_t count) {
    oddity->path = oddity->count ? oddity->path : path;
    oddity->count += count;
}

void hr_add_oddities(hr_oddities *oddities, const char *path, const hr_archive *archive) {
    if (!oddities->lost.count)
        oddities->first_lost = archive->lost;
    add(&oddities->open_ended, path, archive->lacks_end);
    add(&oddities->zero_filled, path, archive->has_many_zeros);
    add(&oddities->lost, path, archive->lost.count);
}

hr_error *hr_warn_of_oddities(const hr_oddities *o, const char *before, hr_strings *warnings) {
    char shown[PATH_MAX];
    if (o->open_ended.count)
        HR_TRY(hr_strings_add(
            warnings, "%s%zu archive(s) have no end marker and may be truncated, such as %s",
            before, o->open_ended.count, hr_shown_address(o->open_ended.path, shown)));
    if (o->zero_filled.count)
        HR_TRY(hr_strings_add(
            warnings,
            "%s%zu archive(s) have a long run of zeros, as an unfinished download "
            "does, and may lack samples, such as %s",
            before, o->zero_filled.count, hr_shown_address(o->zero_filled.path, shown)));
    if (o->lost.count)
        HR_TRY(hr_strings_add(
            warnings, "%s%zu member(s) look like samples but are left out, such as %s:%s: %s",
            before, o->lost.count, hr_shown_address(o->lost.path, shown), o->first_lost.name,
            o->first_lost.cause));
    return NULL;
}
