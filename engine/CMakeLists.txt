file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
lockstep_library(engine ${sources})
target_link_libraries(lockstep_engine PUBLIC Threads::Threads PkgConfig::lockstep_xxhash)
target_compile_definitions(lockstep_engine PUBLIC $<$<BOOL:${LOCKSTEP_CHECK_INVARIANTS}>:LOCKSTEP_CHECK_INVARIANTS>)
