# Clang loads this while it compiles a model, so it is built against that Clang's own headers.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang OR NOT CMAKE_CXX_COMPILER_VERSION MATCHES "^19\\." OR CMAKE_CROSSCOMPILING)
  return()
endif()
file(REAL_PATH ${CMAKE_CXX_COMPILER} compiler)
cmake_path(GET compiler PARENT_PATH programs)
find_path(LOCKSTEP_LLVM_HEADERS llvm/Passes/PassPlugin.h PATHS ${programs}/../include NO_DEFAULT_PATH)
if(NOT LOCKSTEP_LLVM_HEADERS)
  message(WARNING "Without LLVM's headers (llvm-19-dev), fewer systems become vector code, and `plan` cannot say which")
  return()
endif()

add_library(lockstep_plugin MODULE plugin.cpp)
target_compile_features(lockstep_plugin PRIVATE cxx_std_20)
target_include_directories(lockstep_plugin SYSTEM PRIVATE ${LOCKSTEP_LLVM_HEADERS})
# It must suit the compiler, whatever the models are built with.
target_compile_options(lockstep_plugin PRIVATE -O0 -fno-sanitize=all -fno-rtti)
target_compile_definitions(lockstep_plugin PRIVATE NDEBUG)
target_link_options(lockstep_plugin PRIVATE -fno-sanitize=all)
lockstep_warnings(lockstep_plugin)
# A library that is depended on need not be linked before compiling begins, but a custom target must be done.
add_custom_target(lockstep_plugin_linked DEPENDS lockstep_plugin)
add_dependencies(lockstep_api lockstep_plugin_linked)

# With -Rpass, which here matches nothing, Clang keeps the lines of the source. The digest tells a compiler cache that the
# plugin has changed.
file(GLOB sources *pp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
execute_process(COMMAND ${CMAKE_COMMAND} -E cat ${sources} OUTPUT_VARIABLE text)
string(MD5 digest "${text}")
set(installed "$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/liblockstep_plugin.so")
set(file "$<BUILD_INTERFACE:$<TARGET_FILE:lockstep_plugin>>$<INSTALL_INTERFACE:${installed}>")
set(suits "$<AND:${lockstep_for_models},$<VERSION_LESS:$<CXX_COMPILER_VERSION>,20>>")
target_compile_options(lockstep_api INTERFACE $<${suits}:-fpass-plugin=${file}> $<${suits}:-Rpass=lockstep-${digest}>)
