// The header that every model includes. Fields, edges, groups and data have their own, so that their names cannot clash
// with those of a model that does not use them.
#pragma once

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__)
#error "lockstep: fast-math makes results differ between builds. Remove -ffast-math, -Ofast and their parts."
#endif

#include "lockstep/model.hpp"  // IWYU pragma: export
