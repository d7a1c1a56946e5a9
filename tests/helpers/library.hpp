// What model.cpp and library.cpp share.
#pragma once

#include <lockstep/lockstep.hpp>

struct Note {
  lockstep::i32 value;
};

/// In a shared library that hides all else.
[[gnu::visibility("default")]] lockstep::i32 total_of(const lockstep::Inbox<Note>& notes);
