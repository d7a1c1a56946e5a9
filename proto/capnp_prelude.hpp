// Cap'n Proto 0.9 compares `const char*` with StringPtr through a reversed operator, which Clang 19 rejects.
#pragma once

#include <kj/string.h>

namespace capnp {
inline bool operator==(const char* left, const kj::StringPtr& right) { return right == kj::StringPtr(left); }
inline bool operator!=(const char* left, const kj::StringPtr& right) { return right != kj::StringPtr(left); }
}  // namespace capnp
