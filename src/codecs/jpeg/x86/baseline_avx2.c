/* The portable baseline decoder again, compiled with BMI2's faster variable shifts. */
#include "codecs/jpeg/x86/avx2.h"

#define hr_jpeg_decode_baseline hr_jpeg_decode_baseline_avx2
#define hr_jpeg_build_host_table hr_jpeg_build_host_table_avx2
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "codecs/jpeg/cpu/baseline.c"
#include "codecs/jpeg/cpu/tables.c"
/* NOLINTEND(bugprone-suspicious-include) */
