# run.py builds these on demand. It builds the peers itself, so that the product never depends on them.
lockstep_add_model(bench_workloads workloads.cpp)

add_executable(bench_by_hand peers/by_hand.cpp)
target_compile_features(bench_by_hand PRIVATE cxx_std_20)
target_compile_options(bench_by_hand PRIVATE -O3 -march=native -ffp-contract=off)

foreach(target bench_workloads bench_by_hand)
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  lockstep_warnings(${target})
endforeach()
