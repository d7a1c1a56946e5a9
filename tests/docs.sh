#!/usr/bin/env bash
# The C++ in the README, the tutorials and the API is that of the examples, which the tests compile, and the examples stay short.
set -euo pipefail
cd "$(dirname "$0")/.."

code_in() {
  awk -v language="${2:-cpp}" '/^```/ { inside = ($0 == "```" language); next } inside && NF' "$1"
}

lines_of_code() {
  grep -cvE '^\s*(//.*)?$' "$1"
}

diff <(code_in README.md) <(grep . examples/hello.cpp)
diff <(code_in docs/tutorial.md) <(grep . examples/starter/rumour.cpp)
diff <(code_in docs/study.md) <(grep . examples/town/flu.cpp)
diff <(code_in docs/study.md python) <(grep . examples/town/plot.py)
diff <(code_in docs/api.md) <(grep . examples/guide.cpp)
echo "hello world has $(lines_of_code examples/hello.cpp) lines of code, and flocking $(lines_of_code models/flocking.cpp)"
(($(lines_of_code examples/hello.cpp) <= 15 && $(lines_of_code models/flocking.cpp) <= 50))
