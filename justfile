# List the recipes
default:
    @just --list

# Everything that CI runs
ci:
    .ci/run

# Format the code
fmt:
    cargo fmt

# Check the format, the lints and the API docs
lint:
    cargo fmt --check
    cargo clippy --workspace --all-targets -- -D warnings
    cargo clippy --package statute-filter-wasm --target wasm32-wasip1 -- -D warnings
    RUSTDOCFLAGS="-D warnings" cargo doc --workspace --no-deps --lib

# Run every test, or those whose names contain a filter
test *filter:
    cargo test --workspace -- {{ filter }}

# Run only the tests that need no cluster
test-pure:
    cargo test --workspace --lib --test status --test attachment --test filter

# Run the end-to-end tests against the real third-party CRDs in a folder
test-upstream folder *filter:
    UPSTREAM_CRDS="{{ absolute_path(folder) }}" cargo test --workspace --test e2e -- {{ filter }}

# Send requests through the real gateways and backends in the folder STATUTE_REAL_PROGRAMS. It needs UPSTREAM_CRDS too
test-real *filter:
    cargo test --workspace --test real -- --ignored --exact the_programs_are_there
    scripts/isolated cargo test --offline --workspace --test real -- --ignored --test-threads=1 {{ filter }}

# Generate deploy/crds from the Rust types
crds:
    cargo build --quiet --workspace --bins
    for chart in charts/*policy; do \
        kind="${chart##*/}"; \
        "${CARGO_TARGET_DIR:-target}/debug/${kind}-controller" crd > "deploy/crds/${kind%y}ies.yaml"; \
    done
    scripts/fill-charts

# Fill the charts, and generate the manifests, alerts and dashboard in deploy/ from them. It needs Helm
generate:
    scripts/generate

# Set the version of one controller's crate and chart, such as `just release tls 0.2.0`. It needs Helm
release kind version:
    scripts/release {{ quote(kind) }} {{ quote(version) }}

# Measure the controllers against a real API server, linked as in their image
bench *flags:
    CARGO_BUILD_RUSTFLAGS="-Csymbol-mangling-version=v0 -Clink-arg=-Wl,-z,pack-relative-relocs,-T,$PWD/deploy/rare-code.ld" \
        cargo run --release --bin statute-bench -- {{ flags }}

# Measure the steps that need no cluster
bench-pure:
    cargo bench --bench pure

# Run the test of faults for some minutes, with requests through a real Envoy
soak minutes="30" seed="1":
    STATUTE_SOAK={{ minutes }} STATUTE_SEED={{ seed }} cargo test --workspace --test e2e -- faults --nocapture

# Run the demo
demo *flags:
    cargo demo {{ flags }}
