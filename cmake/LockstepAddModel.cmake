# lockstep_add_model(NAME SOURCES...) builds an executable that has the models in SOURCES and every subcommand.
function(lockstep_add_model name)
  set(identity ${CMAKE_CURRENT_BINARY_DIR}/${name}_identity)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE lockstep::lockstep)
  lockstep_check_model(${name})

  # What the target is made of is known only once the whole project has been read.
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/LockstepIdentifyModel.cmake)
  cmake_language(EVAL CODE
    "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]] CALL lockstep_list_sources ${name} [[${identity}]])")
  list(FILTER ARGN EXCLUDE REGEX "\\$<") # Those that are left may be generated, and must exist first.
  add_custom_command(OUTPUT ${identity}.cpp DEPENDS ${identity}.cmake ${script} ${ARGN} DEPFILE ${identity}.d VERBATIM
    COMMAND ${CMAKE_COMMAND} -DIDENTITY=${identity} -P ${script} COMMENT "Taking a digest of the models of ${name}")

  # It also marks where the model's variables begin, so it goes among the options, which come before all objects.
  add_library(${name}_identity OBJECT EXCLUDE_FROM_ALL ${identity}.cpp)
  target_compile_options(${name}_identity PRIVATE -fno-lto)
  add_dependencies(${name} ${name}_identity)
  target_link_options(${name} PRIVATE $<TARGET_OBJECTS:${name}_identity>)
  set_property(TARGET ${name} APPEND PROPERTY LINK_DEPENDS $<TARGET_OBJECTS:${name}_identity>)
endfunction()

# Makes a target's build fail if its own code calls a function of the C library whose bits vary by CPU.
function(lockstep_check_model name)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    target_compile_options(${name} PRIVATE -O3)
  endif()
  # An object for link-time optimisation does not list its calls. A model's loops are inlined without that.
  target_compile_options(${name} PRIVATE -fno-lto)
  add_custom_command(TARGET ${name} PRE_LINK VERBATIM
    COMMAND ${CMAKE_COMMAND} "-DNM=${CMAKE_NM}" "-DOBJECTS=$<TARGET_OBJECTS:${name}>"
            -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/LockstepCheckModel.cmake)
endfunction()

# Writes IDENTITY.cmake, with the sources, include directories and definitions of a target and of the project's own
# libraries that it uses.
function(lockstep_list_sources name identity)
  get_property(ours GLOBAL PROPERTY lockstep_libraries)
  set(sources "")
  set(directories "")
  set(definitions "")
  set(seen lockstep_api lockstep::lockstep ${ours})
  set(open ${name})
  while(open)
    list(POP_FRONT open target)
    if(NOT TARGET ${target} OR target IN_LIST seen)
      continue()
    endif()
    list(APPEND seen ${target})
    get_property(is_imported TARGET ${target} PROPERTY IMPORTED)
    if(is_imported)
      continue()
    endif()
    foreach(property SOURCE_DIR SOURCES LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
      get_property(${property} TARGET ${target} PROPERTY ${property})
    endforeach()
    string(REGEX MATCHALL "[A-Za-z_0-9.+-]+(::[A-Za-z_0-9.+-]+)*" named "${LINK_LIBRARIES};${INTERFACE_LINK_LIBRARIES}")
    list(APPEND open ${named})
    foreach(source IN LISTS SOURCES)
      if(source MATCHES "^\\$<TARGET_OBJECTS:(.*)>$")
        list(APPEND open ${CMAKE_MATCH_1})
      elseif(source MATCHES "\\$<")
        list(APPEND sources "$<$<BOOL:${source}>:${SOURCE_DIR}/${source}>" "${source}")
      else()
        cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${SOURCE_DIR})
        list(APPEND sources "${source}")
      endif()
    endforeach()
    foreach(property INCLUDE_DIRECTORIES INTERFACE_INCLUDE_DIRECTORIES)
      get_property(own TARGET ${target} PROPERTY ${property})
      list(APPEND directories ${own})
    endforeach()
    get_directory_property(flags DIRECTORY ${SOURCE_DIR} DEFINITION CMAKE_CXX_FLAGS)
    list(APPEND definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
    string(APPEND options " ${flags} $<JOIN:$<TARGET_PROPERTY:${target},COMPILE_OPTIONS>, >")
  endwhile()
  file(GENERATE OUTPUT ${identity}.cmake CONTENT "set(SOURCES [==[${sources}]==])
set(DIRECTORIES [==[${directories}]==])
set(DEFINITIONS [==[${definitions}]==])
set(OPTIONS [==[${options}]==])
" CONDITION "$<COMPILE_LANGUAGE:CXX>")
endfunction()
