name: Build

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - if: runner.os == 'Linux'
        # The tests put Claude Code in a network namespace, which Ubuntu forbids by default.
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0 && .ci/run
      - if: runner.os == 'macOS'
        # The tests of GitHub backup find gh only among the system's own programs.
        run: cargo test --locked -- --skip github --skip its_issue
      - if: runner.os == 'Windows'
        run: cargo test --locked --workspace --exclude handoff-tests

  archive:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025, windows-11-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: scripts/release.sh pack dist
      - run: tar -xzf dist/*.tar.gz && scripts/smoke.sh auto-handoff
      - if: runner.os == 'Windows'
        name: Install from the archive, and remove it again
        shell: pwsh
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          npm install --global @anthropic-ai/claude-code@2.1.358
          ./auto-handoff/install.ps1
          & "$HOME/.local/bin/handoff.exe" doctor
          & "$HOME/.local/bin/handoff.exe" uninstall
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/*
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: [test, archive]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Check that the tag is the archives' version
        run: ls dist/auto-handoff-"${GITHUB_REF_NAME#v}"-*.tar.gz
      - run: scripts/release.sh marketplace dist
      - name: Publish the archives and the release branches
        run: |
          gh release create "$GITHUB_REF_NAME" --generate-notes dist/auto-handoff-*
          git fetch dist/marketplace '+refs/heads/*:refs/heads/*'
          git push --force origin 'refs/heads/release*:refs/heads/release*'
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Make the marketplace on main lead to the release
        run: |
          git fetch --depth 1 origin main
          git checkout -B main FETCH_HEAD
          scripts/release.sh point "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          git diff --quiet && exit
          git -c user.name=auto-handoff -c user.email= commit --all --message "Install the release from the marketplace"
          git push origin main
