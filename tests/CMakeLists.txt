find_package(Catch2 REQUIRED)

lockstep_add_model(lockstep_probe probe_models.cpp $<TARGET_OBJECTS:lockstep_models>)
lockstep_warnings(lockstep_probe)

file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
add_executable(lockstep_tests ${test_sources} $<TARGET_OBJECTS:lockstep_models>)
target_link_libraries(lockstep_tests PRIVATE lockstep_cli Catch2::Catch2WithMain)
target_compile_definitions(lockstep_tests PRIVATE LOCKSTEP_PROBE="$<TARGET_FILE:lockstep_probe>"
                                                  LOCKSTEP_SOURCE="${PROJECT_SOURCE_DIR}")
add_dependencies(lockstep_tests lockstep_probe)
lockstep_warnings(lockstep_tests)

# One test for each file, so that they run side by side.
list(FILTER test_sources INCLUDE REGEX "_test.cpp$")
foreach(source IN LISTS test_sources)
  cmake_path(GET source STEM name)
  add_test(NAME ${name} COMMAND lockstep_tests --filenames-as-tags "[#${name}]")
endforeach()
