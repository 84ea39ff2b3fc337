// The CPU library's exported calls, and the stages that are too small for a file in units/.
#include "bounds.h"

#include "guard.h"
#include "units.h"

#include "../shared/exports.h"

LS_UNITS(LS_COMPILED_ELSEWHERE)
