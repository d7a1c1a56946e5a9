find_file(LOCKSTEP_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js NO_CMAKE_FIND_ROOT_PATH REQUIRED
          DOC "chart.min.js of Chart.js 3, which goes into the page")

# The page is one text inside the executable, so that it needs no files and no network.
set(scripts parts.js colours.js map.js plots.js plan.js sweep.js page.js)
foreach(script IN LISTS scripts)
  file(READ page/${script} text)
  string(APPEND SCRIPTS "${text}\n")
endforeach()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/page.js "${SCRIPTS}") # For eslint, since they share one scope.
file(READ ${LOCKSTEP_CHART_JS} CHART_JS)
file(READ page/page.css STYLE)
file(READ page/page.html page)
string(CONFIGURE "${page}" PAGE @ONLY)
file(CONFIGURE OUTPUT page_text.inc CONTENT "R\"lockstep(@PAGE@)lockstep\"\n" @ONLY)
list(TRANSFORM scripts PREPEND page/)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts} page/page.css page/page.html)

lockstep_library(view history.cpp plan.cpp report.cpp scene.cpp server.cpp watch.cpp)
target_include_directories(lockstep_view PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(lockstep_view PUBLIC lockstep_record CapnProto::kj)
# Nothing here is hot, and these libraries are slow to optimise.
target_compile_options(lockstep_view PRIVATE -O1)
