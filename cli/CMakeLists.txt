lockstep_library(cli
  arguments.cpp local_launcher.cpp children.cpp cluster.cpp compare.cpp config.cpp crash.cpp sweep_grid.cpp job.cpp local_cluster.cpp
  machine.cpp models.cpp one_process.cpp plan.cpp progress_bar.cpp run.cpp scratch.cpp stored.cpp sweep.cpp verify.cpp)
target_link_libraries(lockstep_cli PUBLIC lockstep_ventilator lockstep_worker lockstep_sink lockstep_view
  PRIVATE $<BUILD_INTERFACE:CLI11::CLI11>)
# As headers only, so that a program that links lockstep needs no toml++.
target_include_directories(lockstep_cli SYSTEM PRIVATE
  $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
# Nothing here is hot, and these libraries are slow to optimise.
target_compile_options(lockstep_cli PRIVATE -O1)

lockstep_library(main main.cpp)
target_link_libraries(lockstep_main PUBLIC lockstep_cli)
target_link_options(lockstep_main INTERFACE LINKER:--wrap=__cxa_guard_release)
set_target_properties(lockstep_main PROPERTIES EXPORT_NAME lockstep INTERPROCEDURAL_OPTIMIZATION OFF)
add_library(lockstep::lockstep ALIAS lockstep_main)
