# A job that reviews each merge request. The manual is docs/ci.md.
#
# Nothing from the checkout is run, and all work is done in a temporary folder.
#
# Every pipeline has the stage `.post`, and GitLab makes no pipeline of that stage alone. So these jobs never become a
# pipeline of their own, which "Pipelines must succeed" would check in place of the project's tests.
evidence-review:
  image: python:3.13
  stage: .post
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_EVENT_TYPE != "merge_train"
  needs: []
  inherit:
    default: [tags]
  timeout: 40m
  variables:
    EVIDENCE_GATES: --fail-on=high
    EVIDENCE_ARGUMENTS: ""
  artifacts:
    reports:
      codequality: gl-code-quality-report.json
  script:
    - |
      rm -f gl-code-quality-report.json
      if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
        git fetch --quiet --no-tags --no-recurse-submodules --unshallow origin "$CI_COMMIT_SHA"
      fi
      cd "$(mktemp -d)"
      case $EVIDENCE_PACKAGE in
        /*) ln -s "$EVIDENCE_PACKAGE" project ;;
        git+*://*/*@*)
          address=${EVIDENCE_PACKAGE#git+}
          git init --quiet project
          git -C project fetch --quiet --depth=1 "${address%@*}" "${address##*@}"
          git -C project checkout --quiet FETCH_HEAD ;;
        *)
          echo "Set EVIDENCE_PACKAGE to git+URL@COMMIT of evidence-server's repository, or to the whole path of a clone."
          echo "It is never installed by name, since anyone could publish a package with that name."
          exit 1 ;;
      esac
    - |
      command -v npm >/dev/null || { apt-get update -qq && apt-get install -qq --no-install-recommends npm >/dev/null; }
      bash project/.github/actions/review/install.sh
    - |
      export EVIDENCE_STORE="$PWD/store" COPILOT_CLI_PATH="${COPILOT_CLI_PATH:-$PWD/runtime}"
      evidence=(venv/bin/python -I venv/bin/evidence)
      request=(--to=gitlab "--name=$CI_JOB_NAME_SLUG")
      read -r -a options <<<"$EVIDENCE_GATES"
      while read -r argument; do options+=(${argument:+"$argument"}); done <<<"$EVIDENCE_ARGUMENTS"
      if [ -z "$GITLAB_TOKEN" ]; then
        echo "GITLAB_TOKEN is not set, so the review is not posted. A protected variable reaches only protected branches."
        options+=(--no-post)
      fi
      status=0
      "${evidence[@]}" ci "${options[@]}" "${request[@]}" "--repo=$CI_PROJECT_DIR" --result=result.json || status=$?
      # With no report, the review was killed or never started. An earlier push's review must not be the last word.
      if [ ! -f "$CI_PROJECT_DIR/gl-code-quality-report.json" ]; then
        [ -f result.json ] || cp project/.github/actions/review/not-started.json result.json
        [ -z "$GITLAB_TOKEN" ] || [[ " ${options[*]} " == *" --no-post "* ]] || "${evidence[@]}" post result.json "${request[@]}"
        exit 1
      fi
      exit "$status"

# Code Quality shows a request's findings only once its target branch has a report to compare them with.
evidence-baseline:
  image: python:3.13
  stage: .post
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  needs: []
  inherit:
    default: [tags]
  allow_failure: true
  variables:
    GIT_STRATEGY: none
  artifacts:
    reports:
      codequality: gl-code-quality-report.json
  script:
    - echo '[]' >gl-code-quality-report.json
