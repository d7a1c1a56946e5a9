# lockstep_add_model(NAME SOURCES...) builds an executable that has the models in SOURCES and every subcommand.
function(lockstep_add_model name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE lockstep::lockstep)
  lockstep_check_model(${name})
endfunction()

# Makes a target's build fail if its own code calls a function of the C library whose bits vary by CPU.
function(lockstep_check_model name)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    target_compile_options(${name} PRIVATE -O3)
  endif()
  add_custom_command(TARGET ${name} PRE_LINK VERBATIM
    COMMAND ${CMAKE_COMMAND} "-DNM=${CMAKE_NM}" "-DOBJECTS=$<TARGET_OBJECTS:${name}>"
            -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/LockstepCheckModel.cmake)
endfunction()
