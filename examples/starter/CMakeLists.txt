cmake_minimum_required(VERSION 3.25)
project(rumour LANGUAGES CXX)

set(LOCKSTEP_GIT_URL "" CACHE STRING "Where to fetch lockstep from, if it is not installed")
set(LOCKSTEP_GIT_TAG HEAD CACHE STRING "Which commit or tag to fetch")
if(LOCKSTEP_GIT_URL OR FETCHCONTENT_SOURCE_DIR_LOCKSTEP)
  include(FetchContent)
  FetchContent_Declare(lockstep GIT_REPOSITORY "${LOCKSTEP_GIT_URL}" GIT_TAG ${LOCKSTEP_GIT_TAG})
  FetchContent_MakeAvailable(lockstep)
else()
  find_package(lockstep REQUIRED)
endif()

lockstep_add_model(rumour rumour.cpp)
