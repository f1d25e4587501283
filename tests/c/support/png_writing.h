/* Pictures for the PNG encoder, and libpng's verdict on its files. The fuzzer uses these too. */
#ifndef TESTS_SUPPORT_PNG_WRITING_H
#define TESTS_SUPPORT_PNG_WRITING_H

#include <isopel/isopel.h>

enum { PNG_SCRIPT_HEADER = 4, PNG_SCRIPT_STEP = 4 };

/* Any bytes are a script. Its header chooses the type, the layout and the width, and each step
 * appends noise, a run, a slope or a copy of earlier bytes, up to about `most_bytes`. The rows are
 * packed; free `data`. */
pel_image draw_script(pel_bytes script, size_t most_bytes);

/* libpng reads the whole file, checksums included, with no warning, and gets these pixels. */
bool libpng_reads_back(pel_bytes file, const pel_image *host_image);

#endif
