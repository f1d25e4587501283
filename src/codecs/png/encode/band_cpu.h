/* What the CPU does with one band. */
#ifndef PEL_CODECS_PNG_ENCODE_BAND_CPU_H
#define PEL_CODECS_PNG_ENCODE_BAND_CPU_H

#include "codecs/png/encode/band.h"

/* Chooses the filter and writes the band's bytes. `scratch` is the size of two slots. */
void pel_png_filter_cpu(const pel_png_source *source, pel_png_extent extent, uint8_t *scratch,
                        uint8_t *filtered);

/* Parses `size` bytes, which follow `history` others, into the slot for each parse, and gives the
 * band the winner's counts. */
void pel_png_parse_cpu(const uint8_t *bytes, uint32_t size, uint32_t history, uint16_t *run_tokens,
                       uint16_t *search_tokens, pel_png_band *band);

#endif
