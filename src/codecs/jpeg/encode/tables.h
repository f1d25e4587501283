/* The quantisation and Huffman tables of the GPU encoder, as files and as kernels have them. */
#ifndef PEL_CODECS_JPEG_ENCODE_TABLES_H
#define PEL_CODECS_JPEG_ENCODE_TABLES_H

#include "codecs/jpeg/encode/encode.h"
#include "codecs/jpeg/encode/kernels.h"

/* As in a DHT segment. */
typedef struct pel_code_list {
    uint8_t counts[PEL_CODE_LENGTHS]; /* of the codes of length 1, 2 and so on */
    uint8_t symbols[256];
} pel_code_list;

/* For luma and chroma, DC and AC. */
typedef struct pel_code_lists {
    pel_code_list lists[2][2];
} pel_code_lists;

typedef struct pel_quality_tables {
    int32_t quality;
    uint8_t steps[2][64]; /* for luma and chroma, row by row */
    float reciprocals[2][64];
    pel_code_lists standard_lists;
    pel_code_tables standard_codes;
} pel_quality_tables;

/* Takes libjpeg-turbo's own tables for the options' quality. */
pel_status pel_make_quality_tables(const pel_encode_options *options, pel_quality_tables *tables);

/* The codes that libjpeg-turbo fits to these counts. Without symbols, a list is empty. */
void pel_fit_codes(const pel_symbol_counts *counts, pel_code_lists *lists, pel_code_tables *codes);

#endif
