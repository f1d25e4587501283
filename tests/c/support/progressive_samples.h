/* Progressive JPEGs with any scans, written by libjpeg-turbo from random coefficients. */
#ifndef TESTS_SUPPORT_PROGRESSIVE_SAMPLES_H
#define TESTS_SUPPORT_PROGRESSIVE_SAMPLES_H

#include <isopel/isopel.h>

typedef enum scan_style { SCANS_RANDOM, SCANS_LIBJPEG, SCANS_MOZJPEG } scan_style;

/* How a generated file looks. Its scans and coefficients come from the seed. */
typedef struct outline {
    int width, height, components;
    int restart_interval;
    int busy_blocks; /* of 256; the others have no AC coefficients */
    scan_style scans;
} outline;

outline random_outline(uint64_t *seed, int largest);

/* Free it with pel_buffer_free(). */
pel_buffer make_progressive(uint64_t *seed, outline wanted);

#endif
