include(${CMAKE_CURRENT_LIST_DIR}/LockstepDependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/LockstepTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/LockstepAddModel.cmake)
