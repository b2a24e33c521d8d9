/* The portable progressive decoder again, compiled with BMI2's shifts and the POPCNT instruction.
 */
#include "codecs/jpeg/x86/avx2.h"

#define hr_jpeg_decode_progressive hr_jpeg_decode_progressive_avx2
#include "codecs/jpeg/cpu/progressive.c" /* NOLINT(bugprone-suspicious-include) */
