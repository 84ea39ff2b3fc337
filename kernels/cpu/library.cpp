// The CPU library's exported calls, and the stages that are too small for a file in units/.
#include "bounds.h"

#include "guard.h"
#include "units.h"

namespace ls {
// It takes the place of the shared template, whose steps are a GPU's.
inline void collapse(ls_context& device, const ls_layers& layers) { device.collapse(layers); }
} // namespace ls

#include "../shared/exports.h"

LS_UNITS(LS_COMPILED_ELSEWHERE)
