#!/bin/sh
# Runs in place of a binary when the plugin came from git. Usage: stand-in.sh NAME [ARGUMENT...]
#
# A missing hook would be an error on screen at every call, so hooks are silent until the first start has got
# the binaries. In Claude Code's cache those then replace the stand-ins. A checkout is never changed: there the
# stand-ins stay, and pass each call on.
name=$1
shift
root=$(cd "${0%/*}/.." && pwd)
fetched=${CLAUDE_CONFIG_DIR:-$HOME/.claude}/auto-handoff/fetched

program=$fetched/bin/$name

if [ -x "$program" ]; then
  # After an update, the older binaries serve until the new ones are there.
  [ "$name:$*" != handoff-hook:session-start ] || sh "$root/scripts/bootstrap.sh" start >/dev/null 2>&1 </dev/null
  exec "$program" "$@"
fi

case $name:$* in
  handoff-hook:session-start)
    message=$(sh "$root/scripts/bootstrap.sh" start 2>/dev/null </dev/null)
    [ -z "$message" ] || printf '{"systemMessage": "%s"}\n' "$message"
    ;;
  handoff:slash)
    printf '{"decision": "block", "reason": "%s"}\n' "$(sh "$root/scripts/bootstrap.sh" retry 2>/dev/null </dev/null)"
    ;;
  handoff:*)
    echo "handoff: the binaries are not there yet. Start Claude Code to get them, or run $root/install.sh" >&2
    exit 1
    ;;
esac
exit 0
