/* Huffman decoding of progressive files, for clean data only. */
#ifndef PEL_CODECS_JPEG_PROGRESSIVE_PROGRESSIVE_H
#define PEL_CODECS_JPEG_PROGRESSIVE_PROGRESSIVE_H

#include "codecs/jpeg/coefficients.h"

typedef enum pel_instruction_set {
    PEL_INSTRUCTIONS_PORTABLE,
    PEL_INSTRUCTIONS_BMI2, /* with AVX2 */
} pel_instruction_set;

/* The fastest on this processor. */
pel_instruction_set pel_best_instruction_set(void);

/* Decodes a regular progressive Huffman frame. If `*clean` is then true, the planes hold
 * libjpeg-turbo's coefficients and its entropy decoder would have had no complaint. If not, they
 * hold nothing of use. Fails only when memory runs out. */
pel_status pel_read_progressive(const pel_jpeg_frame *frame, pel_instruction_set instructions,
                                pel_buffer *scratch, const pel_coefficient_plane *planes,
                                bool *clean);

#endif
