#!/usr/bin/env bash
# Tries a staged plugin in a throw-away home, playing Claude Code's part: the first start, the guard,
# a compaction, memory, search, a task, install and uninstall. It needs only bash, so it runs on
# every system that a release is for.
#
#   smoke.sh PLUGIN [RUNNER...]   RUNNER starts a program of another system, as `wine` does
set -euo pipefail
plugin=$(cd "$1" && pwd)
shift
runner=("$@")
exe=""
[[ ! -e $plugin/bin/handoff.exe ]] || exe=.exe

scratch=$(cd "$(mktemp -d)" && pwd -P)
trap 'cd /; rm -rf "$scratch" 2>/dev/null || true' EXIT
home="$scratch/my 家"
project="$scratch/my 项目"
config=$home/.claude
session=5e551011-0000-4000-8000-000000000001
transcript=$config/projects/smoke/$session.jsonl
mkdir -p "$project/src" "$config/projects/smoke" "$scratch/bin"
cd "$project"

# Prints a path as the program's own system spells it.
native() {
  if [[ -z $exe ]]; then
    echo "$1"
  elif command -v cygpath >/dev/null; then
    cygpath -w "$1"
  else
    echo "Z:${1//\//\\}"
  fi
}

in_json() {
  native "$1" | sed 's/\\/\\\\/g'
}

# The stand-in for `claude` only notes what it is asked, so that the user's own is never started.
# shellcheck disable=SC2016
printf '#!/bin/sh\necho "$*" >>"$SMOKE_LOG"\n' >"$scratch/bin/claude"
printf '@echo %%1 %%2 >>"%%SMOKE_LOG%%"\r\n' >"$scratch/bin/claude.cmd"
chmod +x "$scratch/bin/claude"
environment=(HOME="$home" USERPROFILE="$(native "$home")" CLAUDE_CONFIG_DIR="$(native "$config")" LANG=C.UTF-8
  PATH="$scratch/bin:/usr/bin:/bin" WINEPATH="$(native "$scratch/bin")" SMOKE_LOG="$(native "$scratch/claude.log")")
for name in SYSTEMROOT COMSPEC PATHEXT TEMP WINEPREFIX WINEDEBUG QEMU_LD_PREFIX; do
  [[ -z ${!name:-} ]] || environment+=("$name=${!name}")
done

# Usage: run [NAME=VALUE...] PROGRAM [ARGUMENT...]
run() {
  local variables=("${environment[@]}")
  while [[ $1 == [A-Z]*=* ]]; do
    variables+=("$1")
    shift
  done
  env -i "${variables[@]}" ${runner[@]+"${runner[@]}"} "$1$exe" "${@:2}"
}

handoff() {
  run "$plugin/bin/handoff" "$@" </dev/null
}

# Usage: hook ARGUMENTS EVENT FIELDS
hook() {
  local arguments
  read -r -a arguments <<<"$1"
  printf '{"session_id":"%s","transcript_path":"%s","cwd":"%s","hook_event_name":"%s",%s}' \
    $session "$(in_json "$transcript")" "$(in_json "$project")" "$2" "$3" |
    run CLAUDE_PROJECT_DIR="$(native "$project")" CLAUDE_PLUGIN_ROOT="$(native "$plugin")" \
      "$plugin/bin/handoff-hook" "${arguments[@]}"
}

# Usage: append FILE TYPE CONTENT
lines=0
append() {
  local parent=null
  [[ ! -s $1 ]] || parent=\"line-$lines\"
  lines=$((lines + 1))
  printf '{"type":"%s","uuid":"line-%s","parentUuid":%s,"cwd":"%s","timestamp":"%s","message":{"role":"%s","content":%s}}\n' \
    "$2" $lines "$parent" "$(in_json "$project")" "$(date -u +%FT%TZ)" "$2" "$3" >>"$1"
}

say() {
  hook user-prompt-submit UserPromptSubmit "\"prompt\":\"$1\""
  append "$transcript" user "\"$1\""
}

fail() {
  echo "FAILED: $*" >&2
  cat "$config/auto-handoff/errors.log" >&2 2>/dev/null || true
  exit 1
}

# Usage: check WHAT EXPECTED COMMAND... The command must succeed, and print the expected text.
check() {
  "${@:3}" >"$scratch/output" 2>&1 || fail "$1: $(cat "$scratch/output")"
  grep -qF -- "$2" "$scratch/output" || fail "$1: expected \"$2\" in: $(cat "$scratch/output")"
  echo "ok   $1"
}

check "the demo" "Never push to main." handoff demo
handoff config writer off >/dev/null

past=$config/projects/smoke/0a570000-0000-4000-8000-000000000000.jsonl
append "$past" user '"The celadon glaze fires at cone ten. 青瓷釉要烧到十号锥。"'
check "the first start" "purge --imported" hook session-start SessionStart '"source":"startup"'
for _ in $(seq 600); do
  ! grep -q '"ended"' "$config/auto-handoff/first-start.json" || break
  sleep 0.1
done
check "search of a past session" "cone ten" handoff search celadon
check "search in Chinese" "十号锥" handoff search 青瓷釉

say "Never push to main. Never edit migrations/. Price the glazes." >/dev/null
push='"tool_name":"Bash","tool_use_id":"toolu_1","tool_input":{"command":"git push origin main"}'
check "the guard" '"deny"' hook pre-tool-use PreToolUse "$push"
check "the guard at an edit" '"deny"' hook pre-tool-use PreToolUse \
  "\"tool_name\":\"Write\",\"tool_input\":{\"file_path\":\"$(in_json "$project/migrations/1.sql")\",\"content\":\"\"}"
[[ -z $(hook pre-tool-use PreToolUse "${push/push origin main/status}") ]] || fail "the guard stopped a harmless call"

echo "price = 1" >src/price.py
write="{\"file_path\":\"$(in_json "$project/src/price.py")\",\"content\":\"price = 1\"}"
append "$transcript" assistant "[{\"type\":\"tool_use\",\"id\":\"toolu_2\",\"name\":\"Write\",\"input\":$write}]"
hook post-tool-use PostToolUse "\"tool_name\":\"Write\",\"tool_use_id\":\"toolu_2\",\"tool_input\":$write,\"tool_response\":{}" >/dev/null
append "$transcript" user '[{"type":"tool_result","tool_use_id":"toolu_2","content":"Done"}]'
append "$transcript" assistant '[{"type":"text","text":"Glazes cost four coins a jar."}]'
hook stop Stop '"last_assistant_message":"Glazes cost four coins a jar."' >/dev/null
hook pre-compact PreCompact '"trigger":"manual"' >/dev/null
hook subagent-stop SubagentStop '"agent_id":"a1","agent_type":"","last_assistant_message":"<summary>Work went on.</summary>"' >/dev/null
restore() {
  for part in "" 1; do hook "session-start $part" SessionStart '"source":"compact"'; done
}
restore >"$scratch/restore"
check "the rule in the restore" '[R1] #1 \"Never push to main.' cat "$scratch/restore"
check "the changed file in the restore" "price.py" cat "$scratch/restore"
check "the conversation in the restore" "four coins a jar" cat "$scratch/restore"
# Claude Code starts all the hooks of a restore at once, and each of them writes the session's state.
hook pre-compact PreCompact '"trigger":"manual"' >/dev/null
for part in "" $(seq 13); do hook "session-start $part" SessionStart '"source":"compact"' >/dev/null & done
wait
check "why a line is there" "Price the glazes." handoff why src/price.py:1
check "the status line" "%/70%" run "$plugin/bin/handoff-statusline" \
  <<<"{\"session_id\":\"$session\",\"cwd\":\"$(in_json "$project")\"}"

check "remembering" "kiln.example" handoff remember "Staging is at kiln.example."
check "the list of notes" "kiln.example" handoff notes
session=5e551012-0000-4000-8000-000000000002
transcript=$config/projects/smoke/$session.jsonl
check "the memory at the next start" "kiln.example" hook session-start SessionStart '"source":"startup"'
check "forgetting" "Forgot" handoff forget "staging kiln.example"
! grep -rqF kiln.example "$config" || fail "a forgotten memory is still stored"
check "a handoff" "glazes" handoff save glazes
check "a task" "Export" handoff task new "Export firings"
check "the board" "Export firings" handoff board
check "undoing the import" "Sessions purged: 1." handoff purge --imported
[[ $(handoff search celadon) != *"cone ten"* ]] || fail "a purged session was found"

printf '{\r\n  "theme": "dark"\r\n}\r\n' | tee "$scratch/settings" >"$config/settings.json"
check "install" "Set up the status line" handoff install
check "registering with Claude Code" "plugin install" cat "$scratch/claude.log"
installed=$(sed -n 's/^Linked \([^;]*handoff\)\(\.exe\)\{0,1\}\(;.*\)\{0,1\}\r\{0,1\}$/\1/p' <(handoff setup))
check "installing again" "Set up the status line" handoff install
# Windows cannot delete a program that runs, so one is kept running until the uninstall is over.
mkfifo "$scratch/requests"
cat <"$scratch/requests" | run "$config/auto-handoff/plugin/bin/handoff" mcp >"$scratch/replies" 2>/dev/null &
exec 3>"$scratch/requests"
echo '{"jsonrpc":"2.0","id":1,"method":"ping"}' >&3
for _ in $(seq 100); do [[ -s $scratch/replies ]] || sleep 0.1; done
check "the MCP server" '"id":1' cat "$scratch/replies"
check "uninstall by the installed command" "These stay" run "$installed" uninstall 3>&-
exec 3>&-
wait
cmp "$scratch/settings" "$config/settings.json" || fail "the settings are not what they were"
[[ ! -e $config/auto-handoff/bin ]] || fail "the programs are still there"
[[ ! -s $config/auto-handoff/errors.log ]] || fail "a hook logged an error"
echo "All passed."
