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
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes "The image is $IMAGE." "$RUNNER_TEMP"/filter/statute_filter.wasm*

  publish:
    if: ${{ !startsWith(github.ref_name, 'filter-v') }}
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: azure/setup-helm@v4
        with:
          version: v4.2.0

      - name: Check the tag against the tree
        run: |
          : "${REGISTRY:?set the repository variable REGISTRY}"
          chart=${GITHUB_REF_NAME%%-v*} version=${GITHUB_REF_NAME#*-v}
          expect() { grep -qxF "$2" "$1" || { echo "::error file=$1::the tag needs the line: $2"; exit 1; }; }
          expect "charts/$chart/Chart.yaml" "version: $version"
          if [[ $chart != statute ]]; then
            expect "charts/$chart/Chart.yaml" "appVersion: $version"
            expect "crates/${chart%policy}/Cargo.toml" "version = \"$version\""
          fi
          printf '%s\n' "CHART=$chart" "VERSION=$version" >>"$GITHUB_ENV"

      - name: Package the chart, with this registry and these runbooks as its defaults
        run: |
          sed -i "s|^    registry: .*|    registry: $REGISTRY|" charts/library/controller/values.yaml
          sed -i "s|^runbookUrl: |&$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/|" charts/statute/values.yaml
          helm package "charts/$CHART" --destination "$RUNNER_TEMP"

      - name: Build the image
        if: env.CHART != 'statute'
        run: |
          docker build --file deploy/Dockerfile --build-arg "BIN=$CHART-controller" \
            --tag "$REGISTRY/statute/$CHART-controller:$VERSION" .
          docker run --rm "$REGISTRY/statute/$CHART-controller:$VERSION" crd | diff - "deploy/crds/${CHART%y}ies.yaml"
        shell: bash

      - name: Push
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          if [[ $CHART != statute ]]; then
            docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
            docker push "$REGISTRY/statute/$CHART-controller:$VERSION"
          fi
          helm registry login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          helm push "$RUNNER_TEMP/$CHART-$VERSION.tgz" "oci://$REGISTRY/statute/charts"
