// Where in a body's text an instruction stands, so that a fault can name its line.
#ifndef GPU_COMPILER_LINES_H
#define GPU_COMPILER_LINES_H

#include "base/place.h"
#include "compiler/bytes.h"

// Takes glslang's debug information out of `spirv`, since the passes match its instructions in
// sequence. `*places` gets a place for each id of a call or an access, and must be freed.
Status lines_extract(Bytes *spirv, uint32_t **places);

#endif
