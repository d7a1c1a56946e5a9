include(CMakePackageConfigHelpers)
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/lockstep)

get_property(libraries GLOBAL PROPERTY lockstep_libraries)
install(TARGETS lockstep_api ${libraries} EXPORT lockstep)
install(TARGETS lockstep)
if(TARGET lockstep_plugin)
  install(TARGETS lockstep_plugin LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(DIRECTORY engine/include/ TYPE INCLUDE)
install(EXPORT lockstep NAMESPACE lockstep:: FILE LockstepTargets.cmake DESTINATION ${package_directory})
write_basic_package_version_file(lockstep-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/lockstep-config.cmake cmake/LockstepDependencies.cmake cmake/LockstepAddModel.cmake
              cmake/LockstepCheckModel.cmake cmake/LockstepIdentifyModel.cmake
              ${PROJECT_BINARY_DIR}/lockstep-config-version.cmake
        DESTINATION ${package_directory})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The lockstep maintainers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "capnproto, libcapnp-dev, libcsv-dev, libfmt-dev, libpng-dev, libspdlog-dev, libxxhash-dev, libzmq3-dev, pkg-config, zlib1g-dev")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "clang-19, cmake, make")
include(CPack)
