/* Every step, in the order of --help. Included with STEP(name) defined. */

/* Geometry */
STEP(resize)
STEP(crop)
STEP(flip)
STEP(rotate)
STEP(pad)

/* Colour and values */
STEP(color)
STEP(compare)

/* Filters */
STEP(blur)
STEP(gaussian)
STEP(median)
STEP(gradient)
STEP(border)
STEP(max_kernel)

/* Video */
STEP(diff)
