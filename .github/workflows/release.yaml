# Builds every package for a tag, and attaches them to a draft release. It publishes to no registry.
name: Release
on:
  push: { tags: ["v*"] }
permissions: { contents: read }
defaults:
  run: { shell: bash }

jobs:
  package:
    strategy:
      matrix: { runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025] }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
      - name: Check that Cargo.toml leads to this release
        run: |
          grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
          grep -Fx "repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\"" Cargo.toml
      - uses: actions/setup-node@v6
        with: { node-version: 24 }
      - run: rustup default 1.95 && pipx install maturin==1.17.3
      - run: scripts/package dist
      - name: Run the example with the program from the archive
        run: tar -xzf dist/*.tar.gz && ./specloom -C examples/lending run overview
      - uses: actions/upload-artifact@v7
        with: { name: "${{ matrix.runner }}", path: dist }

  release:
    needs: package
    runs-on: ubuntu-24.04
    permissions: { contents: write }
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v8
        with: { path: built }
      # Every system makes the npm launcher, so the copies are taken one after another.
      - run: mkdir dist && for folder in built/*; do cp "$folder"/* dist; done
      - run: scripts/sum-up-release dist
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." dist/*
        env: { GH_TOKEN: "${{ github.token }}" }
