# The bundled models see the public headers alone.
add_library(lockstep_models OBJECT ecosystem.cpp epidemic.cpp flocking.cpp life.cpp schelling.cpp wolf_sheep.cpp
  chemotaxis.cpp evacuation.cpp ising.cpp layers.cpp lennard_jones.cpp roads.cpp sugarscape.cpp)
target_link_libraries(lockstep_models PRIVATE lockstep_api)
lockstep_warnings(lockstep_models)
lockstep_add_model(lockstep $<TARGET_OBJECTS:lockstep_models>)
