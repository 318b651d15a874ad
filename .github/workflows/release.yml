# On a tag such as v0.2.0, builds `lh` for each platform and attaches the archives to a draft release.
name: Release
on:
  push:
    tags: ["v[0-9]*"]
permissions: {}
defaults:
  run:
    shell: bash
jobs:
  version:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Refuse a tag that is not the crate's version
        run: |
          version=$(cargo metadata --locked --no-deps --format-version 1 |
            jq -r '.packages[] | select(.name == "lh-cli") | .version')
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but lh-cli has version $version"
            exit 1
          fi

  build:
    needs: version
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, platform: linux-x86_64 }
          - { os: ubuntu-24.04-arm, platform: linux-aarch64 }
          - { os: macos-15, platform: macos-arm64 }
          - { os: macos-15-intel, platform: macos-x86_64 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    permissions:
      contents: read
    env:
      NAME: lh-${{ github.ref_name }}-${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Refuse a runner of another architecture
        run: '[[ $NAME == *-"$(uname -m)" ]]'
      - name: Install Rust
        run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Build for Linux
        if: runner.os == 'Linux'
        run: |
          program=$(scripts/build-static.sh dist)
          headers=$(readelf --program-headers --dynamic "$program")
          if grep -E 'INTERP|\(NEEDED\)' <<<"$headers"; then
            echo "::error::lh is linked dynamically"
            exit 1
          fi
          mkdir "$NAME"
          cp "$program" "$NAME"
      - name: Build for macOS
        if: runner.os == 'macOS'
        run: |
          cargo rustc --locked --profile dist --package lh-cli --bin lh -- -C strip=symbols
          mkdir "$NAME"
          cp target/dist/lh "$NAME"
      - name: Pack
        env:
          # Or a Mac's tar adds files of attributes.
          COPYFILE_DISABLE: "1"
        run: |
          cp LICENSE-APACHE LICENSE-MIT CHANGELOG.md "$NAME"
          scripts/notices.py >"$NAME/NOTICES.txt"
          tar -czf "$NAME.tar.gz" "$NAME"
      - name: Complete a run with the packed program
        run: |
          tar -xzf "$NAME.tar.gz" -C "$RUNNER_TEMP"
          mkdir "$RUNNER_TEMP"/{home,work}
          lh=(env -i PATH=/usr/bin:/bin HOME="$RUNNER_TEMP/home" "$RUNNER_TEMP/$NAME/lh")
          test "$("${lh[@]}" --version)" = "lh ${GITHUB_REF_NAME#v}"
          "${lh[@]}" run "Write a greeting" -C "$RUNNER_TEMP/work" --id greeting \
            --check "grep -q hello greeting" --agent "command:sh '$PWD/scripts/greeter.sh'"
          "${lh[@]}" show greeting
          grep hello "$RUNNER_TEMP/work/greeting"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.platform }}
          path: ${{ env.NAME }}.tar.gz
          if-no-files-found: error

  # Only this job can write, and it runs none of the repository's code.
  draft:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - name: Make a draft release
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum -- *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "Longhorizon ${GITHUB_REF_NAME#v}" \
            --notes "Each archive has the changelog, with any upgrade steps." -- *.tar.gz SHA256SUMS
