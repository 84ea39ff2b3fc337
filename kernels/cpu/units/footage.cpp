// Compiles the stages that play a clip.
#include "../bounds.h"

#include "../../shared/footage/decode.h"
#include "../../shared/footage/shade.h"
#include "../../shared/footage/survey.h"
#include "../units.h"

LS_FOOTAGE_UNIT(LS_COMPILE_HERE)
