find_package(Boost 1.74 REQUIRED CONFIG)
find_package(cppzmq REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)

# The public headers, and the flags that the promise needs in all code that computes a world.
add_library(lockstep_api INTERFACE)
target_include_directories(lockstep_api INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/engine/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(lockstep_api INTERFACE cxx_std_20)
# GCC's vectoriser fuses multiplies and adds even with contraction off.
target_compile_options(lockstep_api INTERFACE -ffp-contract=off -fno-math-errno -fno-trapping-math
  $<$<CXX_COMPILER_ID:GNU>:-fno-tree-vectorize> $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
set(clang_19 "$<CXX_COMPILER_ID:Clang>,$<VERSION_GREATER_EQUAL:$<CXX_COMPILER_VERSION>,19>")
set(lockstep_for_models "$<AND:${clang_19},$<NOT:$<BOOL:$<TARGET_PROPERTY:LOCKSTEP_HAS_NO_MODEL>>>>")
# Clang must follow stores across whole polynomials, or a function with much maths stays scalar: see detail/doubt.hpp.
target_compile_options(lockstep_api INTERFACE $<$<AND:${clang_19}>:-mllvm=-memdep-block-scan-limit=2000>)
# A load that is moved into the branch that uses it becomes a masked one, which is slow unless it hits the cache.
target_compile_options(lockstep_api INTERFACE $<${lockstep_for_models}:-mllvm=-instcombine-code-sinking=false>)
if(LOCKSTEP_SANITIZE)
  target_compile_options(lockstep_api INTERFACE -fsanitize=${LOCKSTEP_SANITIZE} -fno-sanitize-recover=all)
  target_link_options(lockstep_api INTERFACE -fsanitize=${LOCKSTEP_SANITIZE})
endif()

function(lockstep_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow $<$<BOOL:${LOCKSTEP_WARNINGS_AS_ERRORS}>:-Werror>)
  # GCC 12 raises these falsely inside its own std::vector and std::string.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overflow -Wno-restrict>)
  # And this for a coroutine's frame, when its file is compiled together with others.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

# Most of a file's time goes into its headers, so several are compiled as one, unless CMAKE_UNITY_BUILD is OFF.
function(lockstep_batch target files)
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_BATCH_SIZE ${files})
endfunction()

function(lockstep_library name)
  add_library(lockstep_${name} STATIC ${ARGN})
  target_include_directories(lockstep_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(lockstep_${name} PUBLIC lockstep_api fmt::fmt $<BUILD_INTERFACE:Boost::headers>)
  set_target_properties(lockstep_${name} PROPERTIES LOCKSTEP_HAS_NO_MODEL ON)
  lockstep_warnings(lockstep_${name})
  lockstep_batch(lockstep_${name} 12)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    target_compile_options(lockstep_${name} PRIVATE -O3)
  endif()
  set_property(GLOBAL APPEND PROPERTY lockstep_libraries lockstep_${name})
endfunction()
