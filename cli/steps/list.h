/* Every step, in the order of --help. Included with STEP(name) defined. */

/* Geometry */
STEP(resize)

/* Colour and values */

/* Filters */
STEP(blur)
STEP(gaussian)
STEP(median)
STEP(gradient)
STEP(border)
STEP(max_kernel)

/* Video */
STEP(diff)
