# The manual is docs/ci.md. These rules hold for every step:
#
# - Inputs reach the shell only as variables.
# - No step works in the reviewed checkout, so nothing there can configure an installer or shadow a module.
# - Any failure fails the job, unless `advisory` is on. Then a failed step counts as passed, so each `if` names an outcome.
# - The restored review is `saved.json`, and this run's is `result.json`. Only the second is posted or judged.
# - Whatever can hold text from the change or the model reaches the log through `as_text` (common.sh).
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
    description: Build on this pull request's last review, kept in the Actions cache. `auto` is true, except under pull_request_target.
    default: auto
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
    description: Other options of `evidence review`, one a line, such as --timeout=900.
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
    value: ${{ steps.collect.outputs.result }}
  sarif:
    description: The path of the same result as SARIF. Empty if there is none.
    value: ${{ steps.formats.outputs.sarif }}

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
        MODEL: ${{ inputs.model }}
        FOCUS: ${{ inputs.focus }}
        EXCLUDE: ${{ inputs.exclude }}
        ARGUMENTS: ${{ inputs.arguments }}
        CHECKOUT: ${{ inputs.path }}
      run: |
        source "$GITHUB_ACTION_PATH/common.sh"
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
        if [[ $CACHE == auto ]]; then
          # There the job has our secrets, and a fork's author may have written the entry.
          if [[ $GITHUB_EVENT_NAME == pull_request_target ]]; then CACHE=false; else CACHE=true; fi
        fi

        # Different reviews of one pull request each get a folder, a cache entry and comments of their own.
        settings=("$GITHUB_WORKFLOW" "$GITHUB_JOB" "$MATRIX" "$MODEL" "$FOCUS" "$EXCLUDE" "$ARGUMENTS" "$CHECKOUT")
        name="evidence-review-$NUMBER-$(printf '%s\0' "${settings[@]}" | cksum | cut -d ' ' -f 1)"
        rm -rf "$name"
        mkdir "$name"
        printf '%s\n' "name=$name" "folder=$RUNNER_TEMP/$name" "cache=$CACHE" "ready=true" >>"$GITHUB_OUTPUT"

    - name: Install
      id: install
      if: steps.prepare.outputs.ready == 'true'
      continue-on-error: ${{ inputs.advisory == 'true' }}
      shell: bash
      working-directory: ${{ steps.prepare.outputs.folder }}
      env:
        # This package holds the Copilot runtime that the project's tests run on.
        RUNTIME_PACKAGE_VERSION: 1.0.15
      run: |
        source "$GITHUB_ACTION_PATH/common.sh"
        # A job may point these at its checkout, and pip starts further Pythons that -I does not reach.
        unset PYTHONPATH PYTHONHOME NODE_OPTIONS NODE_PATH
        python3 -I -c 'import sys; sys.exit(sys.version_info < (3, 11, 5))' ||
          fail "python3 must be 3.11.5 or newer. Run actions/setup-python before this action."
        python3 -I -m venv venv
        venv/bin/python -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH/../../.."

        platform=$(node --print 'process.platform + "-" + process.arch')
        package="@github/copilot-sdk-$platform"
        npm install --prefix "$PWD" --ignore-scripts --no-audit --no-fund "$package@$RUNTIME_PACKAGE_VERSION"
        ln -s "$PWD/node_modules/$package/prebuilds/$platform/copilot-runtime" runtime

    - name: Restore the last review
      if: steps.install.outcome == 'success' && steps.prepare.outputs.cache == 'true'
      continue-on-error: ${{ inputs.advisory == 'true' }}
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.prepare.outputs.folder }}/saved.json
        # An entry cannot be replaced, so each attempt saves its own, and the prefix finds the newest.
        key: ${{ steps.prepare.outputs.name }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.prepare.outputs.name }}-

    - name: Review
      id: review
      if: steps.install.outcome == 'success'
      continue-on-error: ${{ inputs.advisory == 'true' }}
      shell: bash
      working-directory: ${{ steps.prepare.outputs.folder }}
      env:
        # Not HEAD, which by default is a test merge whose line numbers are not the pull request's.
        BASE_SHA: ${{ github.event.pull_request.base.sha }}
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        MODEL: ${{ inputs.model }}
        FOCUS: ${{ inputs.focus }}
        EXCLUDE: ${{ inputs.exclude }}
        ARGUMENTS: ${{ inputs.arguments }}
        CHECKOUT: ${{ inputs.path }}
        TOKEN_BUDGET: ${{ inputs.token-budget }}
        COPILOT_GITHUB_TOKEN: ${{ inputs.copilot-token }}
        COPILOT_CLI_PATH: ${{ steps.prepare.outputs.folder }}/runtime
      run: |
        source "$GITHUB_ACTION_PATH/common.sh"
        # From the event's file, since a body can be too long for a variable.
        venv/bin/python -I -X utf8 -c 'import json, sys
        request = json.load(sys.stdin)["pull_request"]
        sys.stdout.reconfigure(errors="replace")
        print(request["title"], request["body"] or "", sep="\n\n")' <"$GITHUB_EVENT_PATH" >description.txt

        review=("${evidence[@]}" review --description=description.txt)
        if [[ $TOKEN_BUDGET ]]; then review+=("--token-budget=$TOKEN_BUDGET"); fi
        while read -r argument; do
          if [[ $argument ]]; then review+=("$argument"); fi
        done <<<"$ARGUMENTS"
        while read -r glob; do
          if [[ $glob ]]; then review+=("--exclude=$glob"); fi
        done <<<"$EXCLUDE"
        if [[ $MODEL ]]; then review+=("--model=$MODEL"); fi
        if [[ $FOCUS ]]; then review+=("--focus=$FOCUS"); fi
        if [[ $CHECKOUT != /* ]]; then CHECKOUT="$GITHUB_WORKSPACE/$CHECKOUT"; fi
        review+=("--repo=$CHECKOUT" "--base=$BASE_SHA" "--head=$HEAD_SHA")

        # If planning fails with the restored review and works without it, it would block every later run too.
        can_plan() { "${review[@]}" --plan "$@" >/dev/null 2>&1; }
        if [[ -e saved.json ]] && ! can_plan --since=saved.json && can_plan; then
          echo "::warning::The cached review cannot be used, so everything is reviewed again."
          rm -rf saved.json
        fi

        echo "The next step prints this review's messages."
        # A cancellation signals only the step's first process, so the review takes the shell's place.
        exec "${review[@]}" --since=saved.json --result=result.json >/dev/null 2>review.log

    - name: Collect the result
      id: collect
      if: always() && steps.install.outcome == 'success'
      continue-on-error: ${{ inputs.advisory == 'true' }}
      shell: bash
      working-directory: ${{ steps.prepare.outputs.folder }}
      run: |
        source "$GITHUB_ACTION_PATH/common.sh"
        if [[ -s review.log ]]; then as_text cat review.log; fi
        [[ -f result.json ]] || fail "The review did not start, so there is no result."
        echo "result=$PWD/result.json" >>"$GITHUB_OUTPUT"

    - name: Post the review, finished or not
      id: post
      if: ${{ !cancelled() && inputs.post == 'true' && steps.install.outcome == 'success' }}
      continue-on-error: ${{ inputs.advisory == 'true' }}
      shell: bash
      working-directory: ${{ steps.prepare.outputs.folder }}
      env:
        NAME: ${{ steps.prepare.outputs.name }}
        GH_TOKEN: ${{ inputs.github-token }}
      run: |
        source "$GITHUB_ACTION_PATH/common.sh"
        file=result.json
        if [[ ! -f $file ]]; then
          # Otherwise an earlier push's review would remain the last word.
          file="$GITHUB_ACTION_PATH/not-started.json"
        fi
        # Its status cannot tell a failed post from a failed review, which has failed its own step already.
        as_text "${evidence[@]}" post "$file" --to=github "--name=$NAME" | tee post.log || true
        grep -q -e '^posted: ' -e '^nothing was posted: ' post.log ||
          fail "The review was not posted; it is in the job summary. Posting needs 'pull-requests: write'," \
            "which a fork's token never has: set 'post: false' there."

    - name: Keep the review with its dismissals
      id: keep
      if: always() && steps.collect.outcome == 'success'
      continue-on-error: ${{ inputs.advisory == 'true' }}
      shell: bash
      working-directory: ${{ steps.prepare.outputs.folder }}
      run: |
        rm -rf saved.json
        cp result.json saved.json

    - name: Save the review, finished or not
      if: always() && steps.prepare.outputs.cache == 'true' && steps.keep.outcome == 'success'
      continue-on-error: ${{ inputs.advisory == 'true' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.prepare.outputs.folder }}/saved.json
        key: ${{ steps.prepare.outputs.name }}-${{ github.run_id }}-${{ github.run_attempt }}

    - name: Write the job summary and SARIF
      id: formats
      if: ${{ !cancelled() && steps.collect.outcome == 'success' }}
      continue-on-error: ${{ inputs.advisory == 'true' }}
      shell: bash
      working-directory: ${{ steps.prepare.outputs.folder }}
      env:
        REVIEW_OUTCOME: ${{ steps.review.outcome }}
        POST_OUTCOME: ${{ steps.post.outcome }}
      run: |
        source "$GITHUB_ACTION_PATH/common.sh"
        as_text write_report markdown summary.md
        # GitHub drops a summary of over 1 MiB whole.
        if (($(wc -c <summary.md) > 1000000)); then
          printf '%s\n\n' "**Cut at GitHub's size limit. The job's log has every finding.**"
          head -c 1000000 summary.md | sed '$d'
        else
          cat summary.md
        fi >>"$GITHUB_STEP_SUMMARY"
        as_text write_report sarif result.sarif
        echo "sarif=$PWD/result.sarif" >>"$GITHUB_OUTPUT"
        if [[ $POST_OUTCOME != success ]]; then
          as_text write_report annotations annotations.txt
          cat annotations.txt
        fi

    - name: Apply the gates
      id: gates
      if: ${{ !cancelled() && steps.collect.outcome == 'success' }}
      continue-on-error: ${{ inputs.advisory == 'true' }}
      shell: bash
      working-directory: ${{ steps.prepare.outputs.folder }}
      env:
        FAIL_ON: ${{ inputs.fail-on }}
        REQUIRE_COMPLETE: ${{ inputs.require-complete }}
      run: |
        source "$GITHUB_ACTION_PATH/common.sh"
        report=("${evidence[@]}" report result.json)
        if [[ $FAIL_ON != none ]]; then report+=("--fail-on=$FAIL_ON"); fi
        if [[ $REQUIRE_COMPLETE == true ]]; then report+=(--require-complete); else report+=(--allow-incomplete); fi
        as_text "${report[@]}" ||
          fail "The review did not finish, or did not pass a gate. The reason is printed above." \
            "To dismiss an entry here, comment '/dismiss ID REASON' on the pull request and re-run this job."
