# Run with -DNM=... -DOBJECTS=... -P. See lockstep_check_model.
set(varying "a?(sin|cos|tan)h?|sincos|atan2|exp|exp2|exp10|expm1|log|log2|log10|log1p|pow|cbrt|hypot|erfc?|[lt]gamma")
foreach(object IN LISTS OBJECTS)
  execute_process(COMMAND ${NM} -u ${object} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "U (c?(${varying})[fl]?|rand|random|drand48)\n" calls "${symbols}")
  if(calls)
    string(REGEX REPLACE "U |\n" "" calls "${calls}")
    list(JOIN calls ", " calls)
    cmake_path(GET object STEM LAST_ONLY source)
    message(FATAL_ERROR "lockstep: ${source} calls the C library's ${calls}, whose results differ between machines. "
                        "Use lockstep::math::sin, cos, exp, log, pow, atan2 and hypot, and lockstep::Random.")
  endif()
endforeach()
