#!/bin/sh
# Gets the binaries in the background, for a plugin that came from git. Prints what the user should be told,
# as text that needs no escaping in JSON.
#
#   bootstrap.sh start   at a session's start: says each thing once, and tries again only after a day
#   bootstrap.sh retry   when the user asks: always answers, and tries again at once
root=$(cd "${0%/*}/.." && pwd)
config=${CLAUDE_CONFIG_DIR:-$HOME/.claude}
data=$config/auto-handoff
fetched=$data/fetched
version=$(sed -n 's/.*"version": *"\([^"]*\)".*/\1/p' "$root/.claude-plugin/plugin.json")
attempt=$fetched/attempt-$version
PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
umask 077

say() {
  case ${LC_ALL:-${LC_MESSAGES:-${LANG:-}}} in
    zh*) printf '[AUTO-HANDOFF] %s' "$2" ;;
    *) printf '[AUTO-HANDOFF] %s' "$1" ;;
  esac
}

tell() {
  [ "$mode" = retry ] || mkdir "$attempt.told-$1" 2>/dev/null || return 0
  case $1 in
    begun) say "Getting the plugin's programs in the background, which can take a few minutes. Nothing is lost meanwhile. Afterwards, /handoff-setup adds the status line and the handoff command." \
      "正在后台获取插件程序，可能需要几分钟，期间的内容不会丢失。完成后可用 /handoff-setup 添加状态栏和 handoff 命令。" ;;
    no-source) say "The plugin is idle: there is no release archive for this machine, and no cargo to build it. Install Rust from https://rustup.rs and restart Claude Code." \
      "插件尚未启用：没有适用于本机的发布包，也没有 cargo 可供编译。请从 https://rustup.rs 安装 Rust，然后重启 Claude Code。" ;;
    failed) say "The plugin is idle: its programs could not be built. The cause is in auto-handoff/fetched/log, in Claude Code's folder. Then /handoff-setup tries again." \
      "插件尚未启用：程序编译失败。原因见 Claude Code 目录下的 auto-handoff/fetched/log，解决后用 /handoff-setup 重试。" ;;
  esac
}

# A program that is running cannot be written to, but it can be replaced.
replace() {
  cp "$1" "$2.new-$$" && chmod 755 "$2.new-$$" && mv -f "$2.new-$$" "$2"
}

put_in_place() {
  for program in "$fetched"/bin/handoff*; do
    case $root in "$(cd "$config" && pwd)"/plugins/cache/*) replace "$program" "$root/bin/${program##*/}" ;; esac
  done
  # What `handoff setup` copied for the link, the status line and Codex's hooks.
  for name in handoff handoff-hook handoff-statusline; do
    [ ! -d "$data/bin" ] || replace "$fetched/bin/$name" "$data/bin/$name"
  done
}

work() {
  scratch=$fetched/scratch
  rm -rf "$scratch"
  outcome=no-source
  if sh "$root/scripts/release.sh" fetch "$scratch/plugin"; then
    outcome=ready
  elif command -v cargo >/dev/null; then
    outcome=failed
    CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$scratch/target} nice bash "$root/install.sh" --stage "$scratch/plugin" && outcome=ready
  fi
  if [ $outcome = ready ]; then
    mkdir -p "$fetched/bin"
    for program in "$scratch"/plugin/bin/handoff*; do
      replace "$program" "$fetched/bin/${program##*/}" || outcome=failed
    done
    put_in_place
  fi
  rm -rf "$scratch"
  echo $outcome >"$attempt"
  rm -f "$fetched/lock"
}

# The link's target is the worker's process id, so a lock that a crash left behind can be told from a live one.
take_lock() {
  holder=$(readlink "$fetched/lock") && ! kill -0 "$holder" 2>/dev/null && rm -f "$fetched/lock"
  ln -s $$ "$fetched/lock" 2>/dev/null
}

mode=$1
mkdir -p "$fetched" || exit 0
if [ "$mode" = work ]; then
  take_lock && work >"$fetched/log" 2>&1
  exit 0
fi

last=$(cat "$attempt" 2>/dev/null)
has_cargo=$(command -v cargo)
if [ "$last" = ready ] && [ -x "$fetched/bin/handoff" ]; then
  case $root in */plugins/cache/*) put_in_place ;; esac
elif [ -z "$has_cargo" ] && ! sh "$root/scripts/release.sh" url >/dev/null; then
  tell no-source
elif [ "$mode" = start ] && [ -n "$(find "$attempt" -mtime -1 2>/dev/null)" ] && { [ "$last" = failed ] || [ -z "$has_cargo" ]; }; then
  tell "$last"
else
  nohup sh "$0" work >/dev/null 2>&1 </dev/null &
  tell begun
fi
