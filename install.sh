#!/usr/bin/env bash
set -euo pipefail

is_chinese() {
  [[ ${LC_ALL:-${LC_MESSAGES:-${LANG:-}}} == zh* ]]
}

# Usage: say ENGLISH CHINESE
say() {
  if is_chinese; then printf '%s\n' "$2"; else printf '%s\n' "$1"; fi
}

# shellcheck disable=SC2016
usage() {
  say 'Usage: install.sh [--repo URL] [--stage DIR]

Registers auto-handoff with Claude Code, links `handoff` into ~/.local/bin and sets up the status
line. Run it again to update. `handoff uninstall` undoes it. On a machine with Codex and no Claude
Code, it sets up Codex.

In a clone it builds the source, or with no cargo it takes the release of the repository that was cloned.

  --repo URL    Install the release of this git repository, or build its source if it has none for
                this machine. Needed when the script is piped to bash; AUTO_HANDOFF_REPO does the same
  --stage DIR   Only write the self-contained plugin folder to DIR' \
    '用法：install.sh [--repo URL] [--stage DIR]

把 auto-handoff 注册到 Claude Code，在 ~/.local/bin 中创建 `handoff` 的链接，并设置状态栏。
再次运行即可更新，`handoff uninstall` 可以撤销。本机只有 Codex 而没有 Claude Code 时，会设置 Codex。

在克隆中运行时会编译源代码；没有 cargo 时，改用所克隆仓库的发布版。

  --repo URL    安装这个 git 仓库的发布版；没有适用于本机的发布版时编译它的源代码。
                通过管道交给 bash 运行时必须提供；也可以用 AUTO_HANDOFF_REPO
  --stage DIR   只把完整的插件目录写到 DIR'
}

fail() {
  echo "install.sh: $(say "$@")" >&2
  exit 1
}

is_staged() {
  [[ (-e $1/bin/handoff-statusline || -e $1/bin/handoff-statusline.exe) && ! -e $1/Cargo.toml ]]
}

# Prints this machine's name among the releases.
system() {
  uname -sm | tr '[:upper:] ' '[:lower:]-' | sed 's/^m.*_nt.*-/windows-/; s/arm64$/aarch64/'
}

# Usage: take_release URL. It fails if that repository has none for this machine.
take_release() {
  local branch
  branch=release-$(system)
  git ls-remote --exit-code --heads -- "$1" "$branch" >/dev/null 2>&1 || return 1
  git clone --quiet --no-local --depth 1 --branch "$branch" -- "$1" "$scratch/release" ||
    fail "cannot download the branch $branch of $1; run this again." \
      "无法下载 $1 的 $branch 分支；请重新运行。"
}

stage() {
  local source=$1 destination=$2 program part name exe=""
  if is_staged "$source"; then
    program=$source/bin/handoff
    [[ ! -e $program.exe ]] || program=$program.exe
  elif command -v cargo >/dev/null; then
    program=$("$source/scripts/build.sh") || fail "the build failed; see cargo's message above." \
      "编译失败；请查看上面 cargo 的信息。"
  else
    fail "there is no release for $(system), and no cargo to build one. Install Rust from https://rustup.rs and run this again." \
      "没有适用于 $(system) 的发布版，也没有 cargo 可供编译。请从 https://rustup.rs 安装 Rust，然后重新运行。"
  fi
  mkdir -p "$destination/bin"
  for part in .claude-plugin commands hooks skills install.sh install.ps1 LICENSE; do
    rm -rf "${destination:?}/$part"
    cp -R "$source/$part" "$destination/$part"
  done
  # The repository's own listing leads to a release, and this folder must lead to itself.
  sed 's|"source": {.*}|"source": "./"|' "$source/.claude-plugin/marketplace.json" >"$destination/.claude-plugin/marketplace.json"
  if [[ $program == *.exe ]]; then
    exe=.exe
    sed 's|\(/bin/handoff[a-z-]*\)"|\1.exe"|' "$source/hooks/hooks.json" >"$destination/hooks/hooks.json"
  fi

  # One program answers to three names. One that runs cannot be written to, but it can be replaced.
  local new=$destination/bin/.new
  rm -f "$new" "$new.link"
  cp "$program" "$new"
  chmod 755 "$new"
  for name in handoff-hook handoff-statusline; do
    ln "$new" "$new.link" 2>/dev/null || cp -p "$new" "$new.link"
    mv -f "$new.link" "$destination/bin/$name$exe"
  done
  mv -f "$new" "$destination/bin/handoff$exe"
}

# Staging replaces folders with common names, so it must not be aimed at anything but an earlier stage.
check_destination() {
  local source=$1 destination=$2
  [[ -z $(ls -A "$destination" 2>/dev/null) ]] || { is_staged "$destination" && [[ ! $destination -ef $source ]]; } ||
    fail "$destination holds other files. Give --stage a new or empty folder." \
      "$destination 中有其他文件。请给 --stage 一个新的或空的目录。"
}

main() {
  local source="" destination="" repository=${AUTO_HANDOFF_REPO:-}
  while (($#)); do
    case $1:${2:+given} in
      --stage:given) destination=$2 ;;
      --repo:given) repository=$2 ;;
      -h:* | --help:*) usage && exit 0 ;;
      *) usage >&2 && exit 1 ;;
    esac
    shift 2
  done
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT

  [[ ! -f ${BASH_SOURCE[0]:-} ]] || source=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
  if [[ -n $repository ]]; then
    source=$scratch/release
    take_release "$repository" || git clone --quiet --no-local --depth 1 -- "$repository" "$source" ||
      fail "cannot clone $repository; check the address." \
      "无法克隆 $repository；请检查地址。"
  elif [[ -e $source/.git ]] && ! is_staged "$source" && ! command -v cargo >/dev/null; then
    if take_release "$(git -C "$source" remote get-url origin 2>/dev/null)"; then source=$scratch/release; fi
  fi
  [[ -f $source/hooks/hooks.json ]] || fail "this script is not in a clone. Name the repository: ... | bash -s -- --repo URL" \
      "本脚本不在克隆中。请指定仓库：... | bash -s -- --repo URL"

  if [[ -n $destination ]]; then
    check_destination "$source" "$destination"
    stage "$source" "$destination"
    say "The plugin is in $destination. Try it with: claude --plugin-dir $destination" \
      "插件已写到 $destination。可以这样试用：claude --plugin-dir $destination"
  elif ! command -v claude >/dev/null && command -v codex >/dev/null; then
    stage "$source" "$scratch/plugin"
    "$scratch/plugin/bin/handoff" setup codex
  else
    command -v claude >/dev/null || fail "\`claude\` is not on PATH. Install Claude Code and run this again." \
      "PATH 中没有 \`claude\`。请安装 Claude Code，然后重新运行。"
    stage "$source" "$scratch/plugin"
    "$scratch/plugin/bin/handoff" install
  fi
}

# When the script is piped to bash, nothing that it runs may read the rest of it.
main "$@" </dev/null
