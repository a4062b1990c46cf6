# What the steps of action.yml share. Each step sources this in the action's own folder.
# shellcheck shell=bash

# -I keeps out whatever PYTHONPATH the job has set.
evidence=(venv/bin/python -I venv/bin/evidence)
export EVIDENCE_STORE="$PWD/store"

# End the step with an error annotation. The message must be our own text.
fail() {
    echo "::error::$*"
    exit 1
}

# Run a command whose output may hold text from the change or the model, and return its status.
# The runner obeys `::name::` at the start of a line and `##[name]` anywhere in one, until it is told to stop.
as_text() {
    local token status=0
    token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
    echo "::stop-commands::$token"
    # One stream, since the runner reads stdout and stderr in no fixed order.
    "$@" 2>&1 || status=$?
    printf '\n::%s::\n' "$token"
    return "$status"
}

# Write this run's result in the format $1 to the file $2.
write_report() {
    if "${evidence[@]}" report result.json --format="$1" >"$2"; then
        return 0
    fi
    # `report` prints a failed review in full, and then exits 1. That review's own step has failed the job already.
    [[ $REVIEW_OUTCOME != success && -s $2 ]]
}
