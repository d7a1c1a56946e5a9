lockstep_library(engine
  binder.cpp chunk.cpp commit.cpp cpu.cpp declare.cpp divergence.cpp exchange.cpp executor.cpp fold_search.cpp
  fusion.cpp geometry.cpp glimpse.cpp halo.cpp hash.cpp hazards.cpp inboxes.cpp journal.cpp maths.cpp model.cpp
  names.cpp near_search.cpp new_rows.cpp outbox.cpp partition.cpp plan.cpp populate.cpp post_office.cpp program.cpp
  raster_fold.cpp reduction.cpp report.cpp rows.cpp scalar.cpp schedule.cpp schema.cpp self_check.cpp shuffle.cpp simulation.cpp
  site_runner.cpp slice.cpp sorting.cpp state.cpp static_watch.cpp store.cpp timeline.cpp workload.cpp world.cpp)
target_link_libraries(lockstep_engine PUBLIC Threads::Threads PkgConfig::lockstep_xxhash)
