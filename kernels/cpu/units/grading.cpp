// Compiles the stage that grades a clip's frame, which takes as long as its other stages together.
#include "../bounds.h"

#include "../../shared/footage/grade.h"
#include "../units.h"

LS_GRADING_UNIT(LS_COMPILE_HERE)
