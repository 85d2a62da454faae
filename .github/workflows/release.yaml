name: Release

on:
  push:
    tags: ["*policy-v*", "statute-v*", "filter-v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  filter:
    if: startsWith(github.ref_name, 'filter-v')
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: write
      id-token: write
      attestations: write
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Check the tag against the tree
        run: |
          : "${REGISTRY:?set the repository variable REGISTRY}"
          version=${GITHUB_REF_NAME#filter-v}
          grep -qxF "version = \"$version\"" crates/filter-wasm/Cargo.toml ||
            { echo "::error file=crates/filter-wasm/Cargo.toml::the tag needs the version $version"; exit 1; }
          echo "IMAGE=$REGISTRY/statute/filter:$version" >>"$GITHUB_ENV"

      - name: Build the image, and take the module from it
        run: |
          docker build --file deploy/Dockerfile --target filter --provenance=false --tag "$IMAGE" .
          docker build --file deploy/Dockerfile --target filter --output "$RUNNER_TEMP/filter" .
          cd "$RUNNER_TEMP/filter"
          mv plugin.wasm statute_filter.wasm
          sha256sum statute_filter.wasm >statute_filter.wasm.sha256

      - name: Push the image, and attach the module to the release
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
          GH_TOKEN: ${{ github.token }}
        run: |
          docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          docker push "$IMAGE"
          echo "DIGEST=$(docker buildx imagetools inspect "$IMAGE" --format '{{.Manifest.Digest}}')" >>"$GITHUB_ENV"
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes "The image is $IMAGE." "$RUNNER_TEMP"/filter/statute_filter.wasm*

      # The gateways take only a plain image, so all of this is stored beside it.
      - uses: sigstore/cosign-installer@v3
      - uses: anchore/sbom-action@v0
        with:
          file: Cargo.lock
          output-file: ${{ runner.temp }}/sbom.spdx.json
      - name: Sign the image and its SBOM
        run: |
          cosign sign --yes "$IMAGE@$DIGEST"
          cosign attest --yes --type spdxjson --predicate "$RUNNER_TEMP/sbom.spdx.json" "$IMAGE@$DIGEST"
      - uses: actions/attest-build-provenance@v3
        with:
          subject-path: ${{ runner.temp }}/filter/statute_filter.wasm

  check:
    if: ${{ !startsWith(github.ref_name, 'filter-v') }}
    needs: ci
    runs-on: ubuntu-24.04
    outputs:
      chart: ${{ steps.tag.outputs.chart }}
      version: ${{ steps.tag.outputs.version }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check the tag against the tree
        id: tag
        env:
          REGISTRY: ${{ vars.REGISTRY }}
        run: |
          : "${REGISTRY:?set the repository variable REGISTRY}"
          chart=${GITHUB_REF_NAME%%-v*} version=${GITHUB_REF_NAME#*-v}
          expect() { grep -qxF "$2" "$1" || { echo "::error file=$1::the tag needs the line: $2"; exit 1; }; }
          expect "charts/$chart/Chart.yaml" "version: $version"
          if [[ $chart != statute ]]; then
            expect "charts/$chart/Chart.yaml" "appVersion: $version"
            expect "crates/${chart%policy}/Cargo.toml" "version = \"$version\""
          fi
          printf '%s\n' "chart=$chart" "version=$version" >>"$GITHUB_OUTPUT"

  # Each is built on its own processor. Under emulation the link would take hours.
  image:
    if: needs.check.outputs.chart != 'statute'
    needs: check
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    env:
      REGISTRY: ${{ vars.REGISTRY }}
      CHART: ${{ needs.check.outputs.chart }}
      IMAGE: ${{ vars.REGISTRY }}/statute/${{ needs.check.outputs.chart }}-controller:${{ needs.check.outputs.version }}-${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: docker/setup-buildx-action@v3
      - name: Build the image, check it, and push it with its SBOM and provenance
        shell: bash
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          build() { docker buildx build --file deploy/Dockerfile --build-arg "BIN=$CHART-controller" --tag "$IMAGE" "$@" .; }
          build --load
          docker run --rm "$IMAGE" crd | diff - "deploy/crds/${CHART%y}ies.yaml"
          docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          build --sbom=true --provenance=mode=max --push

  publish:
    if: ${{ !cancelled() && needs.check.result == 'success' && contains(fromJSON('["success", "skipped"]'), needs.image.result) }}
    needs: [check, image]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      id-token: write
    env:
      REGISTRY: ${{ vars.REGISTRY }}
      CHART: ${{ needs.check.outputs.chart }}
      VERSION: ${{ needs.check.outputs.version }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: azure/setup-helm@v4
        with:
          version: v4.2.0
      - uses: sigstore/cosign-installer@v3

      - name: Package the chart, with this registry and these runbooks as its defaults
        run: |
          sed -i "s|^    registry: .*|    registry: $REGISTRY|" charts/library/controller/values.yaml
          sed -i "s|^runbookUrl: |&$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/|" charts/statute/values.yaml
          scripts/fill-charts
          helm package "charts/$CHART" --destination "$RUNNER_TEMP"

      - name: Push and sign
        shell: bash
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          sign() { cosign sign --yes --recursive "$1@$(docker buildx imagetools inspect "$1" --raw | sha256sum | sed 's/^/sha256:/; s/ .*//')"; }
          docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          if [[ $CHART != statute ]]; then
            image=$REGISTRY/statute/$CHART-controller:$VERSION
            docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
            sign "$image"
          fi
          helm registry login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          helm push "$RUNNER_TEMP/$CHART-$VERSION.tgz" "oci://$REGISTRY/statute/charts"
          sign "$REGISTRY/statute/charts/$CHART:$VERSION"
