/* All of the core library. Video and OpenGL have libraries of their own: video.h and gl.h. */
#ifndef ISOPEL_ISOPEL_H
#define ISOPEL_ISOPEL_H

#include "alpha.h"
#include "image.h"
#include "io.h"
#include "jpeg.h"
#include "loader.h"
#include "metadata.h"
#include "ops.h"
#include "queue.h"
#include "recipe.h"
#include "status.h"

#endif
