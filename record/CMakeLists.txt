lockstep_library(record
  checkpoint.cpp csv_reader.cpp export.cpp files.cpp import.cpp json_file.cpp logs.cpp manifest.cpp recorder.cpp
  replay.cpp run_writer.cpp stored_run.cpp sweep.cpp table_writer.cpp)
target_link_libraries(lockstep_record PUBLIC lockstep_engine spdlog::spdlog lockstep::csv
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# Nothing in these is hot, and the JSON library is slow to optimise.
set_source_files_properties(json_file.cpp manifest.cpp sweep.cpp PROPERTIES COMPILE_OPTIONS -O1)
set_source_files_properties(manifest.cpp PROPERTIES COMPILE_DEFINITIONS "LOCKSTEP_VERSION=\"${PROJECT_VERSION}\";\
LOCKSTEP_COMPILER=\"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\";LOCKSTEP_CPU=\"${CMAKE_SYSTEM_PROCESSOR}\"")
