# Checks a repository's policies on each pull request. See docs/ci.md.
name: policies

on: pull_request

permissions:
  contents: read

env:
  MANIFESTS: manifests
  TESTS: tests

jobs:
  policies:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: .base
          persist-credentials: false

      - name: Find Statute's newest commit
        id: statute
        env:
          URL: ${{ vars.STATUTE_GIT }}
        run: echo "commit=$(git ls-remote "${URL:?set the repository variable STATUTE_GIT}" HEAD | cut -f1)" >>"$GITHUB_OUTPUT"
      - uses: actions/cache@v4
        id: cache
        with:
          path: ~/.cargo/bin/statute
          key: statute-${{ steps.statute.outputs.commit }}
      - name: Build it
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          URL: ${{ vars.STATUTE_GIT }}
          COMMIT: ${{ steps.statute.outputs.commit }}
        run: cargo install --locked --git "$URL" --rev "$COMMIT" statute --bin statute

      # diff exits with 1 whenever something would change.
      - name: Show what would change
        run: |
          compare() { statute diff --base ".base/$MANIFESTS" -f "$MANIFESTS" --prune -o "$1" || [ $? = 1 ]; }
          compare github
          compare markdown >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        run: statute check -f "$MANIFESTS" -o github
      - if: ${{ !cancelled() }}
        run: statute test "$TESTS" -f "$MANIFESTS"
      - if: ${{ !cancelled() }}
        run: statute audit -f "$MANIFESTS"
