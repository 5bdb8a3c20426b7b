# find_package(treadle [COMPONENTS tls gc]) gives treadle::treadle and treadle::treadle_static, and
# the same pair for each add-on that is installed, such as treadle::treadle_tls.

include("${CMAKE_CURRENT_LIST_DIR}/treadle-targets.cmake")

file(GLOB _treadle_addons "${CMAKE_CURRENT_LIST_DIR}/treadle-*-addon.cmake")
foreach(_treadle_addon IN LISTS _treadle_addons)
    include("${_treadle_addon}")
endforeach()

foreach(_treadle_addon IN LISTS treadle_FIND_COMPONENTS)
    if(treadle_FIND_REQUIRED_${_treadle_addon} AND NOT treadle_${_treadle_addon}_FOUND)
        set(treadle_FOUND FALSE)
        set(treadle_NOT_FOUND_MESSAGE
            "treadle-${_treadle_addon} is not installed, or pkg-config cannot find its library")
    endif()
endforeach()
