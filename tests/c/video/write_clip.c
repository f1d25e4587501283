/* Writes a small H.264 stream to standard output, for the Python suites: 20 frames of 72x56 noise.
 * All of it changes at frame 12, a keyframe, and otherwise only its first 32 columns. */
#include "clip.h"

#include <stdio.h>

int main(void) {
    pel_bytes file = {0};
    clip_write(&(clip){.width = 72, .height = 56, .frames = 20, .gop = 12, .reorder = true}, &file);
    const bool written = fwrite(file.data, file.size, 1, stdout) == 1;
    clip_free(&file);
    return !written;
}
