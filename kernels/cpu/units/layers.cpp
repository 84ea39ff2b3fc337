// Compiles the general compositor's stages.
#include "../bounds.h"

#include "../../shared/composite/artwork.h"
#include "../../shared/composite/ink.h"
#include "../../shared/composite/over.h"
#include "../../shared/composite/shadow.h"
#include "../units.h"

LS_LAYERS_UNIT(LS_COMPILE_HERE)
