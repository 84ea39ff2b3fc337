// Compiles the stages that warp a photo.
#include "../bounds.h"

#include "../../shared/photo/inpaint.h"
#include "../../shared/photo/resample.h"
#include "../../shared/photo/warp.h"
#include "../units.h"

LS_PHOTO_UNIT(LS_COMPILE_HERE)
