int replaceable() { return 100; }
