#include "storage/sniff.h"

#include "base/portable.h"

#include <ctype.h>

static const struct {
    size_t offset;
    hr_bytes signature;
    const char *name;
    bool is_packed;
} known[] = {
    {0, HR_LITERAL_BYTES("\x1F\x8B\x08"), "compressed with gzip", true},
    {0, HR_LITERAL_BYTES("BZh"), "compressed with bzip2", true},
    {0, HR_LITERAL_BYTES("\3757zXZ"), "compressed with xz", true},
    {0, HR_LITERAL_BYTES("\x28\xB5\x2F\xFD"), "compressed with zstd", true},
    {0, HR_LITERAL_BYTES("\x78\x9C"), "compressed with zlib", true},
    {0, HR_LITERAL_BYTES("PK\3\4"), "a zip or .npz archive", true},
    {4, HR_LITERAL_BYTES("ftypavi"), "AVIF"},
    {4, HR_LITERAL_BYTES("ftyphei"), "HEIC"},
    {4, HR_LITERAL_BYTES("ftypmif1"), "HEIF"},
    {4, HR_LITERAL_BYTES("ftyp"), "a video"},
    {0, HR_LITERAL_BYTES("\xFF\x0A"), "JPEG XL"},
    {4, HR_LITERAL_BYTES("JXL "), "JPEG XL"},
    {0, HR_LITERAL_BYTES("%PDF"), "a PDF document"},
    {0, HR_LITERAL_BYTES("8BPS"), "a Photoshop document"},
    {0, HR_LITERAL_BYTES("v/1\1"), "OpenEXR"},
    {0, HR_LITERAL_BYTES("Pf\n"), "a PFM float map"},
    {0, HR_LITERAL_BYTES("PF\n"), "a PFM float map"},
    {0, HR_LITERAL_BYTES("P7\n"), "Netpbm's PAM"},
    {128, HR_LITERAL_BYTES("DICM"), "DICOM"},
    {8, HR_LITERAL_BYTES("WAVE"), "a sound"},
    {0, HR_LITERAL_BYTES("\0\5\x16\7"), "the metadata that macOS keeps beside a file"},
    {0, HR_LITERAL_BYTES("version https://git-lfs"), "a Git LFS pointer"},
};

hr_error *hr_explain_wrong_format(hr_bytes start, const char *expected) {
    if (!start.size)
        return hr_fail(HR_ERROR_DATA, "the file is empty");
    for (size_t i = 0; i < HR_COUNT_OF(known); i++) {
        if (!hr_bytes_start_with(hr_bytes_after(start, known[i].offset), known[i].signature))
            continue;
        if (known[i].is_packed)
            return hr_fail(HR_ERROR_DATA, "the file is %s; unpack it first", known[i].name);
        return hr_fail(HR_ERROR_DATA, "the file is %s, not %s", known[i].name, expected);
    }
    hr_bytes text = hr_bytes_after(start, HR_BYTES_HAVE(start, 0, "\xEF\xBB\xBF") ? 3 : 0);
    while (text.size && isspace(text.data[0]))
        text = hr_bytes_after(text, 1);
    if (HR_BYTES_HAVE(text, 0, "<"))
        return hr_fail(HR_ERROR_DATA, "the file is an HTML or XML page, not %s", expected);
    return hr_fail(HR_ERROR_DATA, "the file is not %s", expected);
}
