lockstep_library(record
  checkpoint.cpp directory.cpp log_writer.cpp rerun.cpp csv_reader.cpp export.cpp files.cpp import.cpp json_file.cpp logs.cpp manifest.cpp recorder.cpp
  replay.cpp run_writer.cpp stored_run.cpp sweep.cpp table_writer.cpp)
target_link_libraries(lockstep_record PUBLIC lockstep_engine spdlog::spdlog lockstep::csv
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_compile_definitions(lockstep_record PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}"
  LOCKSTEP_CPU="${CMAKE_SYSTEM_PROCESSOR}" LOCKSTEP_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
lockstep_batch(lockstep_record 14)
