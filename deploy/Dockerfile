ARG BASE_IMAGE=debian:12-slim

FROM ${BASE_IMAGE} AS build
COPY deploy/build-packages.txt /
RUN apt-get update -qq \
 && xargs apt-get install -qq --no-install-recommends </build-packages.txt >/dev/null \
 && rm -rf /var/lib/apt/lists/*
COPY . /source
# To run a model of your own, name a project within this directory, and its executable.
ARG PROJECT=.
ARG EXECUTABLE=lockstep
RUN CXX=clang++-19 cmake -S "/source/$PROJECT" -B /build -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
      -DLOCKSTEP_TESTS=OFF -DFETCHCONTENT_SOURCE_DIR_LOCKSTEP=/source \
 && cmake --build /build --parallel "$(nproc)" --target "$EXECUTABLE" \
 && /source/deploy/gather.sh "$(find /build -type f -name "$EXECUTABLE" -executable)" /image

# Only the executable and the libraries that it loads.
FROM scratch
COPY --from=build /image/system /
COPY --from=build --chown=10001:10001 /image/own /
USER 10001:10001
ENTRYPOINT ["/usr/bin/lockstep"]
