// Finds the rows that letters are for.
#pragma once

#include "engine/storage/store.hpp"

namespace lockstep::engine {

/// Sets each of `rows` to the row of a sorted chunk that has that id, or else to the chunk's size. In space, each
/// also has a place.
void find_recipients(const Chunk& chunk, const Id* to, const u64* places, std::span<u32> rows, ThreadScratch& scratch);

}  // namespace lockstep::engine
