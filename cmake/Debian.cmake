# One .deb with the libraries, headers and manual. `make deb` builds it for the prefix /usr.

get_property(addon_packages GLOBAL PROPERTY TREADLE_DEBIAN_SUGGESTS)
list(JOIN addon_packages ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME libtreadle-dev)
set(CPACK_PACKAGE_CONTACT "The Treadle authors")
set(CPACK_PACKAGE_DESCRIPTION
    "Go's scheduler, channels and select as a C11 library for Linux. This package
holds the shared and static libraries, the headers and the manual pages.")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6-dev | libc-dev")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # Also makes the package run ldconfig.
include(CPack)
