# run.py builds these on demand. It builds the peers itself, so that the product never depends on them.
lockstep_add_model(bench_workloads workloads.cpp)
lockstep_add_model(bench_maths maths.cpp)

file(GLOB models CONFIGURE_DEPENDS models/*.cpp)
lockstep_add_model(bench_models ${models})

add_executable(bench_by_hand peers/by_hand.cpp)
target_compile_options(bench_by_hand PRIVATE -ffp-contract=off)
add_executable(bench_plain_maths peers/maths.cpp)
file(GLOB twins CONFIGURE_DEPENDS twins/*.cpp)
add_executable(bench_twins ${twins})
foreach(target bench_by_hand bench_plain_maths bench_twins)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_compile_options(${target} PRIVATE -O3 -march=native)
endforeach()

# For --simd avx2, which holds the twins to those instructions too.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_executable(bench_twins_avx2 EXCLUDE_FROM_ALL ${twins})
  target_compile_features(bench_twins_avx2 PRIVATE cxx_std_20)
  target_compile_options(bench_twins_avx2 PRIVATE -O3 -march=native -mno-avx512f)
  set_target_properties(bench_twins_avx2 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()

add_custom_target(benchmarks)
foreach(target bench_workloads bench_maths bench_models bench_by_hand bench_plain_maths bench_twins)
  add_dependencies(benchmarks ${target})
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  lockstep_warnings(${target})
endforeach()
