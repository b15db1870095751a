// Whether two strided views of one allocation share a byte.
#ifndef GPU_BASE_OVERLAP_H
#define GPU_BASE_OVERLAP_H

#include "base/layout.h"

// OVERLAP_SOME is also the answer when a bounded search cannot prove that the views are apart.
typedef enum Overlap { OVERLAP_NONE, OVERLAP_SAME, OVERLAP_SOME } Overlap;

// The sizes are those of each layout's elements, in bytes.
bool overlap_of_extents(const Layout *a, uint32_t a_size, const Layout *b, uint32_t b_size);
Overlap overlap_of(const Layout *a, uint32_t a_size, const Layout *b, uint32_t b_size);

#endif
