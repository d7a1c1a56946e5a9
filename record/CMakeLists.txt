# The loop that loads a table runs through the first few files, and is inlined only while they are in one batch.
lockstep_library(record
  column_match.cpp csv_reader.cpp header.cpp number_reader.cpp splitter.cpp table_file.cpp text_file.cpp
  import.cpp names.cpp network_import.cpp raster.cpp branch.cpp
  checkpoint.cpp corrections.cpp directory.cpp export.cpp files.cpp json_file.cpp log_writer.cpp logs.cpp manifest.cpp recorder.cpp
  replay.cpp rerun.cpp run_policy.cpp run_writer.cpp stored_run.cpp sweep.cpp table_writer.cpp)
target_link_libraries(lockstep_record PUBLIC lockstep_engine spdlog::spdlog lockstep::csv PkgConfig::lockstep_zlib PkgConfig::lockstep_png
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_compile_definitions(lockstep_record PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}"
  LOCKSTEP_CPU="${CMAKE_SYSTEM_PROCESSOR}" LOCKSTEP_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
