# An image that holds one static binary, or the gateway filter's module, and nothing else. From the root of the repository:
#   docker build -f deploy/Dockerfile --build-arg BIN=tlspolicy-controller -t statute/tlspolicy-controller:0.1.0 .
#   docker build -f deploy/Dockerfile --target filter -t statute/filter:0.1.0 .
# A static binary names no dependency, so the SBOM is made from Cargo.lock.
ARG BUILDKIT_SBOM_SCAN_CONTEXT=true

FROM rust:1.95-alpine AS source
RUN apk add --no-cache musl-dev
WORKDIR /src
COPY . .

FROM source AS module
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target,sharing=locked \
    rustup target add wasm32-wasip1 \
    && cargo module --locked \
    && mkdir /image && cp LICENSE /image \
    && cp target/wasm32-wasip1/module/statute_filter.wasm /image/plugin.wasm

# Both gateways look for plugin.wasm in the last layer.
FROM scratch AS filter
COPY --from=module /image /

FROM source AS build
ARG BIN
ENV RUSTFLAGS="-Csymbol-mangling-version=v0 -Clink-arg=-Wl,-z,pack-relative-relocs,-T,/src/deploy/rare-code.ld"
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target,sharing=locked \
    cargo build --release --locked --bin "${BIN:?name a binary with --build-arg BIN=...}" \
    && cp "target/release/$BIN" /controller

FROM scratch
COPY LICENSE /
COPY --from=build /controller /
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/controller"]
