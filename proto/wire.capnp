@0xd8545ca3df944993;
# What the ventilator, the workers and the sink say to each other. messages.hpp says what each message means.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("lockstep::wire");

struct Frame {
  # The first six keep their numbers and fields, so that any two versions can refuse each other clearly.
  link @0 :UInt64;
  answerer @1 :UInt64;
  sequence @2 :UInt64;
  epoch @3 :UInt64;
  union {
    hello @4 :Hello;
    fail @5 :Fail;
    heartbeat @6 :Void;
    reset @7 :Void;
    setup @8 :Setup;
    ready @9 :Ready;
    withdraw @10 :Void;
    leave @11 :Void;
    crash @12 :Crash;
    rewind @13 :Rewind;
    rewound @14 :Rewound;
    assign @15 :Assign;
    bulkParcels @16 :BulkParcels;
    credit @17 :Void;
    task @18 :Task;
    arrive @19 :Bundle;
    release @20 :Bundle;
    report @21 :Report;
    checkpoint @22 :Void;
    progress @23 :Progress;
    finish @24 :Void;
    sweepRun @25 :SweepRun;
    outcome @26 :Outcome;
    namesPart @27 :Data;
  }
}

struct Hello {
  protocol @0 :UInt32;
  isWorker @1 :Bool;
  name @2 :Text;
}

struct Fail {
  status @0 :UInt8;
  reason @1 :Text;
}

struct Fact {
  name @0 :Text;
  value @1 :Text;
}

struct Setup {
  model @0 :Text;
  parameters @1 :List(Fact);
  loaded @2 :List(Text);
  cellSize @3 :Float64;
  inputs @4 :List(Fact);
  seed @5 :UInt64;
  ticks @6 :UInt64;
  barrierPolicy @7 :UInt8;
  resumes @8 :Bool;
  description @9 :List(Text);
  arithmetic @10 :List(Text);
  continues @11 :Bool;
  snapshots @12 :Ticks;
  furtherCellSizes @13 :List(Float64);
  logged @14 :List(Text);
}

struct Ticks {
  every @0 :UInt64;
  at @1 :List(UInt64);
}

struct SweepRun {
  run @0 :UInt64;
  setup @1 :Setup;
  rows @2 :Ticks;
  firstFree @3 :UInt64;
  bringsInputs @4 :Bool;
  averageFrom @5 :UInt64;
}

struct Outcome {
  run @0 :UInt64;
  error @1 :Text;
  hashLow @2 :UInt64;
  hashHigh @3 :UInt64;
  rows @4 :List(UInt64);
}

struct Sample {
  domain @0 :UInt32;
  key @1 :UInt64;
  weight @2 :Float64;
}

struct Ready {
  records @0 :Bool;
  traces @1 :Bool;
  hashes @2 :Bool;
  hasBegun @3 :Bool;
}

struct Crash {
  where @0 :Text;
}

struct Rewind {
  released @0 :UInt64;
}

struct Rewound {
  restores @0 :Bool;
  tick @1 :UInt64;
  samples @2 :List(Sample);
}

struct Assign {
  slice @0 :UInt32;
  cuts @1 :List(List(UInt64));
  firstFree @2 :UInt64;
  restores @3 :Bool;
  hashing @4 :Bool;
  logging @5 :Bool;
  tracing @6 :Bool;
}

struct Parcel {
  kind @0 :UInt8;
  to @1 :UInt32;
  subject @2 :UInt32;
  bytes @3 :Data;
}

struct BulkParcels {
  purpose @0 :UInt8;
  last @1 :Bool;
  parcels @2 :List(Parcel);
  hashLow @3 :UInt64;
  hashHigh @4 :UInt64;
}

struct Turn {
  system @0 :UInt32;
  run @1 :UInt32;
  round @2 :UInt32;
}

struct Task {
  firstTick @0 :UInt64;
  ticks @1 :UInt32;
  agenda @2 :List(Turn);
  hashesLast @3 :Bool;
  wantsSamples @4 :Bool;
  cuts @5 :List(List(UInt64));
  strides @6 :List(UInt64);
}

struct Bundle {
  number @0 :UInt64;
  sums @1 :List(UInt64);
  maxima @2 :List(UInt64);
  earlier @3 :List(UInt64);
  prefixed @4 :UInt32;
  parcels @5 :List(Parcel);
}

struct Report {
  ticks @0 :List(Bundle);
  endsTask @1 :Bool;
  samples @2 :List(Sample);
}

struct Progress {
  tick @0 :UInt64;
  hashes @1 :List(UInt64);
  series @2 :List(UInt64);
  entities @3 :List(UInt64);
  barriers @4 :UInt64;
  bytes @5 :UInt64;
  checkpointed @6 :Bool;
  samples @7 :List(Sample);
  preview @8 :List(Parcel);
  hasStopped @9 :Bool;
}
