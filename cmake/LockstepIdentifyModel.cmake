# Run with -DIDENTITY=... -P. Reads IDENTITY.cmake, and writes IDENTITY.cpp with a digest of each model's code.
#
# A model's code is the file that defines it, each source file that defines no model, each that shares a header with
# those, the project's headers that they include, and the definitions from the command line that they mention. The
# text is read here and not by the compiler, so that the digest is the same for every compiler and CPU. Comments,
# spacing and the names of files play no part.
cmake_minimum_required(VERSION 3.25)
include(${IDENTITY}.cmake)

# Sets digest_FILE, words_FILE, models_FILE and headers_FILE.
function(read_source file)
  file(READ "${file}" text)
  string(REGEX MATCHALL "#[ \t]*include[ \t]*[\"<][^\">\n]+" includes "${text}")
  cmake_path(GET file PARENT_PATH home)
  set(headers "")
  foreach(include IN LISTS includes)
    string(REGEX REPLACE "^[^\"<]*[\"<]" "" include "${include}")
    foreach(directory IN LISTS home DIRECTORIES)
      cmake_path(ABSOLUTE_PATH include BASE_DIRECTORY "${directory}" NORMALIZE OUTPUT_VARIABLE header)
      if(EXISTS "${header}" AND NOT IS_DIRECTORY "${header}" AND NOT header MATCHES "^/usr/include/|/include/lockstep/")
        list(APPEND headers "${header}")
        break()
      endif()
    endforeach()
  endforeach()

  # These four would upset a CMake list.
  string(ASCII 1 backslash)
  string(REPLACE "\r" "" text "${text}")
  string(REPLACE "\\\n" "" text "${text}")
  string(REPLACE "\\" "${backslash}" text "${text}")
  string(REPLACE ";" "`" text "${text}")
  string(REPLACE "[" "<:" text "${text}")
  string(REPLACE "]" ":>" text "${text}")
  string(JOIN "|" token
    "//[^\n]*" "/\\*[^*]*\\*+([^*/][^*]*\\*+)*/"
    "\"[^\"${backslash}\n]*(${backslash}.[^\"${backslash}\n]*)*\"" "'${backslash}?.[^'\n]*'"
    "[0-9][0-9A-Za-z_.']*" "[A-Za-z_][A-Za-z_0-9]*" "\\+\\+|--|&&" "[^ \t\n]")
  string(REGEX MATCHALL "${token}" words "${text}")
  list(FILTER words EXCLUDE REGEX "^/[/*]")
  string(REGEX MATCHALL "LOCKSTEP_MODEL;\\(;\"[^\";]+\";," models "${words}")
  list(FILTER models INCLUDE REGEX "^\"")
  string(REPLACE "\"" "" models "${models}")
  # A raw string may hold what looks like a comment.
  if(text MATCHES "[^A-Za-z_0-9\"]R\"[A-Za-z_]*\\(")
    string(SHA256 digest "${text}")
  else()
    string(SHA256 digest "${words}")
  endif()
  foreach(result digest words models headers)
    set("${result}_${file}" "${${result}}" PARENT_SCOPE)
  endforeach()
endfunction()

# closure_SOURCE is a source file and all that it includes.
set(sources "")
set(all_files "")
set(common "")
foreach(source IN LISTS SOURCES)
  if(NOT EXISTS "${source}" OR NOT source MATCHES "\\.(c|cc|cpp|cxx|c\\+\\+|C)$")
    continue()
  endif()
  list(APPEND sources "${source}")
  set(closure "")
  set(open "${source}")
  while(open)
    list(POP_FRONT open file)
    if(NOT file IN_LIST all_files)
      read_source("${file}")
      list(APPEND all_files "${file}")
    endif()
    if(NOT file IN_LIST closure)
      list(APPEND closure "${file}")
      list(APPEND open ${headers_${file}})
    endif()
  endwhile()
  set("closure_${source}" "${closure}")
  if("${models_${source}}" STREQUAL "")
    list(APPEND common ${closure})
  endif()
endforeach()

if(sources STREQUAL "")
  message(FATAL_ERROR "lockstep: found no source file of the model among: ${SOURCES}")
endif()

string(REGEX MATCHALL " -D *[^ ]+" options "${OPTIONS}")
list(TRANSFORM options REPLACE "^ -D *" "")
list(APPEND DEFINITIONS ${options})

# Appends a name and the digest of some files to `digests`.
function(add_digest name files)
  foreach(source IN LISTS sources)
    foreach(file IN LISTS "closure_${source}")
      if(file IN_LIST files)
        list(APPEND sharing ${closure_${source}})
      endif()
    endforeach()
  endforeach()
  set(parts "")
  foreach(file IN LISTS sharing)
    list(APPEND parts ${digest_${file}})
    foreach(definition IN LISTS DEFINITIONS)
      string(REGEX MATCH "^[A-Za-z_0-9]+" macro "${definition}")
      if(macro AND macro IN_LIST "words_${file}")
        list(APPEND parts "${definition}")
      endif()
    endforeach()
  endforeach()
  list(REMOVE_DUPLICATES parts)
  list(SORT parts)
  string(SHA256 digest "${parts}")
  string(SUBSTRING ${digest} 0 32 digest)
  string(REGEX REPLACE "[\t ?]" "_" name "${name}")
  set(digests "${digests}\n    \"${name} ${digest} \"" PARENT_SCOPE)
endfunction()

set(digests "")
foreach(source IN LISTS sources)
  foreach(model IN LISTS "models_${source}")
    add_digest("${model}" "${closure_${source}};${common}")
  endforeach()
endforeach()
add_digest("*" "${all_files}")

file(WRITE ${IDENTITY}.cpp "// Written by lockstep_add_model.
#include <cstddef>
extern \"C\" {
extern const char* const lockstep_add_model_digests;
const char* const lockstep_add_model_digests =${digests};
std::byte lockstep_first_data{1}, lockstep_first_zero{};
}
")
list(TRANSFORM all_files REPLACE " " "\\\\ ")
list(JOIN all_files " " all_files)
string(REPLACE " " "\\ " output "${IDENTITY}.cpp")
file(WRITE ${IDENTITY}.d "${output}: ${all_files}\n")
