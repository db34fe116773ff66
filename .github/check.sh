#!/usr/bin/env bash
# The last step of action.yml: checks SUBJECT with ARGS and COMMAND, and writes the job's summary.
set -euo pipefail

case $SUBJECT in
  agent | client | plugin) ;;
  *) echo "subject must be agent, client or plugin" >&2 && exit 2 ;;
esac

reports=$(mktemp -d "$RUNNER_TEMP/acp-check.XXXXXX")
echo "reports=$reports" >>"$GITHUB_OUTPUT"
words=(--report-json "$reports/report.json" --junit "$reports/junit.xml" --html "$reports/report.html")

# xargs knows quotes, and unlike the shell it expands and runs nothing.
split=$(mktemp "$RUNNER_TEMP/acp-words.XXXXXX")
if [[ $ARGS == *[![:space:]]* ]]; then xargs printf '%s\0' <<<"$ARGS" >>"$split"; fi
if [[ $COMMAND == *[![:space:]]* ]]; then xargs printf '%s\0' -- <<<"$COMMAND" >>"$split"; fi
while IFS= read -r -d '' word; do words+=("$word"); done <"$split"
rm "$split"

# The output quotes the program under test, whose text must not be taken for workflow commands.
resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$resume"
status=0
acp-run check "$SUBJECT" "${words[@]}" 2>&1 || status=$?
if [[ -f $reports/report.json ]]; then acp-run report "$reports/report.json" >/dev/null || true; fi
echo "::$resume::"
exit "$status"
