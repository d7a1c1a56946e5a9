capnp_generate_cpp(wire_sources wire_headers wire.capnp)
lockstep_library(proto decode.cpp encode.cpp key.cpp role.cpp shell.cpp sockets.cpp switchboard.cpp ${wire_sources})
target_include_directories(lockstep_proto SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(lockstep_proto PUBLIC lockstep_record CapnProto::capnp PkgConfig::lockstep_zmq)
if(CapnProto_VERSION VERSION_LESS 1)
  set_source_files_properties(decode.cpp encode.cpp ${wire_sources} PROPERTIES
    COMPILE_OPTIONS "-include;${CMAKE_CURRENT_SOURCE_DIR}/capnp_prelude.hpp")
endif()
