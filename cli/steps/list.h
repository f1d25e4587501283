/* Every step, in the order of --help. Included with STEP(name) defined. */

/* Geometry */

/* Colour and values */

/* Filters */

/* Video */
