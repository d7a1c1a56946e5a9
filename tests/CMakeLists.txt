find_package(Catch2 REQUIRED)

add_library(pinned_models OBJECT pinned_models.cpp)
target_link_libraries(pinned_models PRIVATE lockstep_api)
lockstep_warnings(pinned_models)

lockstep_add_model(test_models test_models.cpp $<TARGET_OBJECTS:lockstep_models> $<TARGET_OBJECTS:pinned_models>)
lockstep_warnings(test_models)

add_library(faulty_files MODULE faulty_files.cpp)
target_compile_features(faulty_files PRIVATE cxx_std_20)
lockstep_warnings(faulty_files)

set(LOCKSTEP_TEST_FILES . CACHE STRING "A pattern for the files of tests to build")
file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
list(FILTER test_sources INCLUDE REGEX "/support/|(${LOCKSTEP_TEST_FILES})_test.cpp$")
add_executable(lockstep_tests ${test_sources} $<TARGET_OBJECTS:lockstep_models>)
target_link_libraries(lockstep_tests PRIVATE lockstep_cli Catch2::Catch2WithMain)
target_compile_definitions(lockstep_tests PRIVATE LOCKSTEP_TEST_MODELS="$<TARGET_FILE:test_models>"
                                                  LOCKSTEP_FAULTY_FILES="$<TARGET_FILE:faulty_files>"
                                                  LOCKSTEP_SOURCE="${PROJECT_SOURCE_DIR}")
add_dependencies(lockstep_tests test_models faulty_files)
lockstep_warnings(lockstep_tests)
lockstep_batch(lockstep_tests 6)
add_custom_target(sanitized_tests DEPENDS lockstep_tests)

if(LOCKSTEP_SANITIZE)
  target_compile_definitions(lockstep_tests PRIVATE LOCKSTEP_TESTS_SANITIZED)
  set(too_slow "~[slow]")
endif()
# One test for each file, so that they run side by side.
list(FILTER test_sources INCLUDE REGEX "_test.cpp$")
foreach(source IN LISTS test_sources)
  cmake_path(GET source STEM name)
  add_test(NAME ${name} COMMAND lockstep_tests --filenames-as-tags "[#${name}]~[.]${too_slow}")
endforeach()

foreach(reader checkpoint message table)
  if(LOCKSTEP_SANITIZE MATCHES fuzzer)
    add_executable(fuzz_${reader} fuzz/${reader}.cpp $<TARGET_OBJECTS:lockstep_models>)
    target_link_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer)
    add_test(NAME fuzz_${reader}_test COMMAND fuzz_${reader} -max_total_time=15 -max_len=2048)
    add_dependencies(sanitized_tests fuzz_${reader})
  else()
    add_library(fuzz_${reader} OBJECT fuzz/${reader}.cpp) # So that it keeps compiling, and is linted.
  endif()
  target_link_libraries(fuzz_${reader} PRIVATE lockstep_proto)
  lockstep_warnings(fuzz_${reader})
endforeach()

add_executable(golden golden.cpp $<TARGET_OBJECTS:lockstep_models> $<TARGET_OBJECTS:pinned_models>)
target_link_libraries(golden PRIVATE lockstep_engine)
lockstep_warnings(golden)
add_test(NAME golden COMMAND golden ${CMAKE_CURRENT_SOURCE_DIR}/golden.txt)

lockstep_add_model(hello ../examples/hello.cpp)
add_test(NAME hello COMMAND hello run forest --ticks 5 --workers 2 --check)
lockstep_add_model(guide ../examples/guide.cpp)
lockstep_warnings(guide)
foreach(model orchard henhouse stars gifts harbour stoves)
  add_test(NAME guide_${model} COMMAND guide verify ${model} --ticks 12)
endforeach()
# package.sh builds the starter as a user does. This puts it under the warnings and linters too.
add_library(starter OBJECT ../examples/starter/rumour.cpp)
target_link_libraries(starter PRIVATE lockstep_api)
lockstep_warnings(starter)

add_test(NAME docs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/docs.sh)
add_test(NAME identity COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/identity.sh)
add_test(NAME mistakes COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/mistakes.sh ${CMAKE_CXX_COMPILER})
add_library(vectorised OBJECT vectorised.cpp) # So that it is linted.
target_link_libraries(vectorised PRIVATE lockstep_api)
lockstep_warnings(vectorised)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION MATCHES ^19 AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_test(NAME vectorised COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/vectorised.sh ${CMAKE_CXX_COMPILER}
                                   $<TARGET_PROPERTY:lockstep_api,INTERFACE_COMPILE_OPTIONS> COMMAND_EXPAND_LISTS)
endif()
add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package.sh ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER})
set_tests_properties(package mistakes PROPERTIES LABELS slow COST 100)
