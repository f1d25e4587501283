/* The four kinds of progressive scan, each decoding a run of MCUs. */
#ifndef PEL_CODECS_JPEG_PROGRESSIVE_SCANS_H
#define PEL_CODECS_JPEG_PROGRESSIVE_SCANS_H

#include "codecs/jpeg/progressive/codes.h"
#include "codecs/jpeg/progressive/progressive.h"

#if defined(__x86_64__)
#define PEL_HAS_BMI2 1
#else
#define PEL_HAS_BMI2 0
#endif

/* What a scan carries from one MCU to the next. All zero at the start of a segment, bits aside. */
typedef struct pel_scan_state {
    pel_bits bits;
    size_t ended_blocks; /* that an end-of-band run still covers */
    int predictions[PEL_MAX_PLANES];
} pel_scan_state;

/* Consecutive blocks of one component. Bit k of a bitmap says that AC coefficient k is not zero. */
typedef struct pel_block_run {
    int16_t *blocks;
    uint64_t *bitmaps;
    size_t count;
    size_t ahead; /* coefficients to the same blocks of the next row of MCUs; 0 in the last */
} pel_block_run;

/* One of an MCU's blocks, in consecutive MCUs. */
typedef struct pel_mcu_member {
    int16_t *block;
    size_t step; /* in coefficients */
    int place;   /* of its component in the scan */
} pel_mcu_member;

typedef struct pel_mcu_run {
    pel_mcu_member members[PEL_MAX_MCU_BLOCKS];
    int member_count;
    size_t count;
} pel_mcu_run;

/* Each returns false at anything irregular. `codes` has a table for each of the scan's components.
 */
bool pel_decode_dc_run(const pel_jpeg_scan *scan, const pel_codes *codes, pel_scan_state *state,
                       const pel_mcu_run *run);
bool pel_decode_ac_run(const pel_jpeg_scan *scan, const pel_codes *codes, pel_scan_state *state,
                       pel_block_run run, pel_instruction_set instructions);

#endif
