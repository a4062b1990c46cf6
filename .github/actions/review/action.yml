# The manual is docs/ci.md. These rules hold for every step:
#
# - Inputs reach the shell only as variables.
# - No step works in the reviewed checkout, so nothing there can configure an installer or shadow a module.
# - Any failure fails the job, unless `advisory` is on. Then a failed step counts as passed, so each `if` names an outcome.
name: Evidence review
description: Have Copilot review a pull request, post the review, and fail the job on its findings.

inputs:
  fail-on:
    description: Fail on a finding of this severity or higher. One of low, medium, high and none.
    default: high
  require-complete:
    description: Fail if the review is incomplete.
    default: "true"
  post:
    description: Post the review on the pull request.
    default: "true"
  cache:
    description: Build on the last review, and skip what it read. Its findings count either way. `auto` is true.
    default: auto
  name:
    description: Keeps apart several reviews of one pull request. By default each job, and each of a matrix, has its own.
    default: ""
  advisory:
    description: Never fail the job.
    default: "false"
  token-budget:
    description: The most input and output tokens that one run may spend.
    default: ""
  model:
    description: The model's id.
    default: ""
  focus:
    description: Text to add to the task.
    default: ""
  exclude:
    description: Globs of paths to leave out, one a line.
    default: ""
  arguments:
    description: Other options of `evidence ci`, one a line, such as --timeout=900.
    default: ""
  path:
    description: The checkout, relative to the workspace.
    default: .
  copilot-token:
    description: The token for Copilot. The job's own needs the permission `copilot-requests`.
    default: ${{ github.token }}
  github-token:
    description: The token that posts the review. The job's own needs the permission `pull-requests`.
    default: ${{ github.token }}

outputs:
  result:
    description: The path of this run's JSON result, also after a failure. Empty if the review never started.
    value: ${{ steps.review.outputs.result }}
  sarif:
    description: The path of the same result as SARIF. Empty if there is none.
    value: ${{ steps.review.outputs.sarif }}

runs:
  using: composite
  steps:
    - name: Check the inputs
      id: prepare
      continue-on-error: ${{ inputs.advisory == 'true' }}
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        NUMBER: ${{ github.event.pull_request.number }}
        FAIL_ON: ${{ inputs.fail-on }}
        REQUIRE_COMPLETE: ${{ inputs.require-complete }}
        POST: ${{ inputs.post }}
        CACHE: ${{ inputs.cache }}
        ADVISORY: ${{ inputs.advisory }}
        MATRIX: ${{ toJSON(matrix) }}
        NAME: ${{ inputs.name }}
      run: |
        fail() { echo "::error::$*" && exit 1; }
        if [[ $GITHUB_EVENT_NAME == merge_group ]]; then
          echo "::notice::Nothing is reviewed in a merge queue. Each pull request's own review decides."
          exit 0
        fi
        [[ $NUMBER ]] || fail "This event has no pull request. Run the action on pull_request."
        # A misspelt value must not turn a gate off.
        [[ $FAIL_ON =~ ^(low|medium|high|none)$ ]] || fail "fail-on must be low, medium, high or none."
        [[ $REQUIRE_COMPLETE =~ ^(true|false)$ ]] || fail "require-complete must be true or false."
        [[ $POST =~ ^(true|false)$ ]] || fail "post must be true or false."
        [[ $CACHE =~ ^(true|false|auto)$ ]] || fail "cache must be true, false or auto."
        [[ $ADVISORY =~ ^(true|false)$ ]] || fail "advisory must be true or false."

        # The name finds the review's memory, so no input that tunes the review is part of it.
        name=${NAME:-${GITHUB_JOB:0:80}-$(printf '%s\0' "$GITHUB_WORKFLOW" "$MATRIX" | cksum | cut -d ' ' -f 1)}
        printf '%s\n' "name=$name" "folder=$(mktemp -d "$RUNNER_TEMP/evidence.XXXXXX")" "ready=true" >>"$GITHUB_OUTPUT"

    - name: Install
      id: install
      if: steps.prepare.outputs.ready == 'true'
      continue-on-error: ${{ inputs.advisory == 'true' }}
      shell: bash
      working-directory: ${{ steps.prepare.outputs.folder }}
      run: bash "$GITHUB_ACTION_PATH/install.sh"

    - name: Review
      id: review
      if: steps.install.outcome == 'success'
      continue-on-error: ${{ inputs.advisory == 'true' }}
      shell: bash
      working-directory: ${{ steps.prepare.outputs.folder }}
      env:
        NAME: ${{ steps.prepare.outputs.name }}
        FAIL_ON: ${{ inputs.fail-on }}
        REQUIRE_COMPLETE: ${{ inputs.require-complete }}
        POST: ${{ inputs.post }}
        CACHE: ${{ inputs.cache }}
        MODEL: ${{ inputs.model }}
        FOCUS: ${{ inputs.focus }}
        EXCLUDE: ${{ inputs.exclude }}
        ARGUMENTS: ${{ inputs.arguments }}
        CHECKOUT: ${{ inputs.path }}
        TOKEN_BUDGET: ${{ inputs.token-budget }}
        GH_TOKEN: ${{ inputs.github-token }}
        COPILOT_GITHUB_TOKEN: ${{ inputs.copilot-token }}
        COPILOT_CLI_PATH: ${{ steps.prepare.outputs.folder }}/runtime
        EVIDENCE_STORE: ${{ steps.prepare.outputs.folder }}/store
      run: |
        options=()
        while read -r argument; do options+=(${argument:+"$argument"}); done <<<"$ARGUMENTS"
        while read -r glob; do options+=(${glob:+"--exclude=$glob"}); done <<<"$EXCLUDE"
        options+=(${MODEL:+"--model=$MODEL"} ${FOCUS:+"--focus=$FOCUS"} ${TOKEN_BUDGET:+"--token-budget=$TOKEN_BUDGET"})
        if [[ $FAIL_ON != none ]]; then options+=("--fail-on=$FAIL_ON"); fi
        if [[ $REQUIRE_COMPLETE == true ]]; then options+=(--require-complete); else options+=(--allow-incomplete); fi
        if [[ $POST == false ]]; then options+=(--no-post); fi
        if [[ $CACHE == false ]]; then options+=(--reread); fi
        if [[ $CHECKOUT != /* ]]; then CHECKOUT="$GITHUB_WORKSPACE/$CHECKOUT"; fi
        # A cancellation signals only the step's first process, so the review takes the shell's place.
        # -I keeps out the job's PYTHONPATH. One stream, since the runner reads stdout and stderr in no fixed order.
        exec venv/bin/python -I venv/bin/evidence ci "${options[@]}" \
          --to=github "--name=$NAME" "--repo=$CHECKOUT" --result=result.json 2>&1

    - name: Post what there is, if the review was killed or never started
      id: rescue
      if: always() && steps.install.outcome == 'success' && steps.review.outputs.result == ''
      continue-on-error: ${{ inputs.advisory == 'true' }}
      shell: bash
      working-directory: ${{ steps.prepare.outputs.folder }}
      env:
        NAME: ${{ steps.prepare.outputs.name }}
        POST: ${{ inputs.post }}
        GH_TOKEN: ${{ inputs.github-token }}
      run: |
        [[ -f result.json ]] || cp "$GITHUB_ACTION_PATH/not-started.json" result.json
        if [[ $POST == true ]]; then
          venv/bin/python -I venv/bin/evidence post result.json --to=github "--name=$NAME" 2>&1 | sed 's/##\[/## [/g' || true
        fi
        echo "::error::The review did not finish. The step above says why."
        exit 1
