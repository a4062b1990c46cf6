# A job that reviews each merge request. The manual is docs/ci.md.
#
# Nothing from the checkout is run. GitLab caches and uploads only what lies in the checkout, so the job keeps one folder
# there, and does all else in a temporary one.
evidence-review:
  image: python:3.13
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_EVENT_TYPE != "merge_train"
  needs: []
  inherit:
    default: false
  timeout: 40m
  variables:
    EVIDENCE_PACKAGE: evidence-server==0.3.0
    EVIDENCE_GATES: --fail-on=high
    EVIDENCE_ARGUMENTS: ""
  cache:
    key: $CI_JOB_NAME_SLUG-$CI_MERGE_REQUEST_IID
    paths: [.evidence-review/saved.json]
    when: always
  artifacts:
    reports:
      codequality: .evidence-review/code-quality.json
  script:
    - |
      kept="$CI_PROJECT_DIR/.evidence-review"
      if [ -n "$(git ls-files -- .evidence-review)" ]; then
        echo "The repository must not hold .evidence-review, where this job keeps its last review."
        exit 1
      fi
      base=$CI_MERGE_REQUEST_DIFF_BASE_SHA
      # In a merged-results pipeline, CI_COMMIT_SHA is a test merge whose line numbers are not the request's.
      head=${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}
      if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
        git fetch --quiet --no-tags --no-recurse-submodules --unshallow origin "$CI_COMMIT_SHA"
      fi
      mkdir -p "$kept"
      cd "$(mktemp -d)"
      export EVIDENCE_STORE="$PWD/store"
    - |
      unset PYTHONPATH PYTHONHOME
      python3 -I -m venv venv
      venv/bin/python -I -m pip install --quiet --disable-pip-version-check "$EVIDENCE_PACKAGE"
    - |
      printf '%s\n\n%s\n' "$CI_MERGE_REQUEST_TITLE" "$CI_MERGE_REQUEST_DESCRIPTION" >description.txt
      review=(venv/bin/evidence review --description=description.txt)
      while read -r argument; do
        if [ -n "$argument" ]; then review+=("$argument"); fi
      done <<<"$EVIDENCE_ARGUMENTS"
      review+=("--repo=$CI_PROJECT_DIR" "--base=$base" "--head=$head")
      if [ -f "$kept/saved.json" ]; then
        cp "$kept/saved.json" saved.json
        # A damaged entry would block every later run too.
        can_plan() { "${review[@]}" --plan "$@" >/dev/null 2>&1; }
        if ! can_plan --since=saved.json && can_plan; then rm saved.json; fi
      fi
      # Only this run's result.json is judged, below.
      "${review[@]}" --since=saved.json --result=result.json || true
      keep="$kept/saved.json"
      if [ ! -f result.json ]; then
        # Otherwise an earlier push's review would remain the last word.
        echo '{"version": 1, "stage": "review", "manifest": null, "outcome": "failed", "output": null, "partial": [],
          "error": "unfinished: it did not start. See the log of its job",
          "coverage": {"chunks": 0, "delivered": 0, "unread": [], "masked": []}}' >result.json
        keep=unused.json
      fi
    - |
      read -r -a gates <<<"$EVIDENCE_GATES"
      status=0
      if [ -n "$GITLAB_TOKEN" ]; then
        venv/bin/evidence post result.json --to=gitlab "--name=$CI_JOB_NAME_SLUG" "${gates[@]}" || status=$?
      else
        echo "GITLAB_TOKEN is not set, so the review is not posted."
        venv/bin/evidence report result.json "${gates[@]}" >/dev/null || status=$?
      fi
      cp result.json "$keep"
      venv/bin/evidence report result.json --format=gitlab >"$kept/code-quality.json" || [ "$status" != 0 ]
      exit "$status"
