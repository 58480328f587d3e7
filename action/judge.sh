#!/usr/bin/env bash
# Turns the action's inputs into flags of `truepass audit --ci`, and its exit code into an output.
set -euf -o pipefail
shopt -s nocasematch

reports=$(mktemp -d "$RUNNER_TEMP/truepass-reports.XXXXXX")
printf 'reports=%s\nverdict=error\n' "$reports" >>"$GITHUB_OUTPUT"

is_on() {
    [[ $1 =~ ^(true|false|)$ ]] || {
        echo "::error title=truepass::the inputs that are switches take true or false"
        exit 2
    }
    [[ $1 == true ]]
}

shared=(--ci ${INPUT_PYTHON:+"--python=$INPUT_PYTHON"})
for each in ${INPUT_ALLOW_HOST//,/ }; do shared+=("--allow-host=$each"); done
for each in ${INPUT_ALLOW_ENV//,/ }; do shared+=("--allow-env=$each"); done
while read -r each; do shared+=(${each:+"--allow-read=$each"}); done <<<"$INPUT_ALLOW_READ"

audit=(audit ${INPUT_BASE:+"--base=$INPUT_BASE"} ${INPUT_BUDGET:+"--budget=$INPUT_BUDGET"})
mutate=(mutate ${INPUT_BASE:+"--since=$INPUT_BASE"} ${INPUT_FAIL_UNDER:+"--fail-under=$INPUT_FAIL_UNDER"})
is_on "$INPUT_COMMENT" || audit+=(--no-comment)
! is_on "$INPUT_ALL" || audit+=(--all)
! is_on "$INPUT_REFACTOR" || audit+=(--refactor)
! is_on "$INPUT_ALLOW_EMPTY" || audit+=(--allow-empty)
! is_on "$INPUT_ACCEPT_WEAKENED" || audit+=(--accept-weakened)

codes=
judge() {
    local to="$reports/$1"
    "$RUNNER_TEMP/truepass-tool/bin/truepass" "$@" "${shared[@]}" --out "$to" --html "$to.html" \
        --junit "$to.xml" --sarif "$to.sarif" --markdown "$to.md" 2>&1 || codes+=" $? "
}
judge "${audit[@]}"
! is_on "${INPUT_MUTATE:-${INPUT_FAIL_UNDER:+true}}" || judge "${mutate[@]}"

case "$codes" in
    "") verdict=pass ;;
    *" 1 "*) verdict=fail ;;
    " 3 " | " 3  3 ") verdict=inconclusive ;;
    *) verdict=error ;;
esac
echo "verdict=$verdict" >>"$GITHUB_OUTPUT"
[ "$verdict" != error ] || exit 2
[ "$verdict" = pass ]
