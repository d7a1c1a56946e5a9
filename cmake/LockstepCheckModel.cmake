# Run with -DNM=... -DOBJECTS=... -P. See lockstep_check_model.
set(varying "a?(sin|cos|tan)h?|sincos|atan2|exp|exp2|exp10|expm1|log|log2|log10|log1p|pow|cbrt|hypot|erfc?|[lt]gamma")
foreach(object IN LISTS OBJECTS)
  cmake_path(GET object STEM LAST_ONLY source)
  execute_process(COMMAND ${NM} -u ${object} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "U (c?(${varying})[fl]?|rand|random|drand48)\n" calls "${symbols}")
  if(calls)
    string(REGEX REPLACE "U |\n" "" calls "${calls}")
    list(JOIN calls ", " calls)
    message(FATAL_ERROR "lockstep: ${source} calls the C library's ${calls}, whose results differ between machines. "
                        "Use lockstep::math::sin, cos, exp, log, pow, atan2 and hypot, and lockstep::Random.")
  endif()
  # A run watches the model's other variables for changes, but it cannot see those of each thread.
  execute_process(COMMAND ${NM} --defined-only --demangle --format=sysv ${object} OUTPUT_VARIABLE symbols
                  COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[A-Za-z_0-9]+ *\\|[0-9a-f]+\\| +[A-Za-z] +\\| +TLS\\|" variables "${symbols}")
  list(FILTER variables EXCLUDE REGEX "^__")
  if(variables)
    string(REGEX MATCH "^[A-Za-z_0-9]+" variable "${variables}")
    message(FATAL_ERROR "lockstep: ${source} has the thread_local variable ${variable}, whose value would depend on the "
                        "threads. Keep it in a component, a Global or a local variable, and draw from lockstep::Random.")
  endif()
endforeach()
