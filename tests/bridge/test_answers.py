"""Reading what a model wrote: no stated finding is lost, no honest answer refused. The texts are model-written."""

import json

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from evidence_bridge.results.outputs import Finding
from evidence_bridge.reviewing.statements import read_statements
from evidence_bridge.stages.answers import Exchange, read_publication
from evidence_bridge.stages.examples import DRAFT_CONTRACT, REVIEW_CONTRACT
from evidence_server import EvidenceError

BODY = "The expiry check is inverted, so stale tokens pass."
HIGH = {"body": BODY, "path": "auth.py", "line": 7, "quote": "if now > expiry:", "severity": "high"}
LOW = HIGH | {"body": "A comment would help here.", "severity": "low"}
DRAFT = {"commitMessage": "Check the expiry\n\nIt was inverted.", "title": "Check the expiry", "description": "Why."}


def answer(*findings, **fields):
    return json.dumps({"complete": True, "limitations": [], "summary": "Looked.", "findings": list(findings)} | fields)


def high(*dropped, **fields):
    return {key: value for key, value in HIGH.items() if key not in dropped} | fields


CLEAN, FOUND, ALONE = answer(), answer(HIGH), json.dumps(HIGH)


def read(*exchanges):
    """Each exchange is a reply, or a list of messages that ends in one."""
    return read_statements([Exchange((e,) if isinstance(e, str) else tuple(e), True) for e in exchanges])


def outcome(statements):
    """What `--fail-on high --require-complete` makes of a session."""
    if any(finding.severity == "high" for finding in statements.findings):
        return "high"
    if not statements.valid:
        return "invalid"
    if statements.unreadable or not statements.answer.complete:
        return "incomplete"
    return "pass"


def cases(named):
    return pytest.mark.parametrize("text", named.values(), ids=named.keys())


@cases(
    {
        "no slip": FOUND,
        "severity capitalised": answer(high(severity="High")),
        "severity decorated": answer(high(severity=" **HIGH severity** ")),
        "critical": answer(high(severity="critical")),
        "blocker": answer(high(severity="blocker")),
        "major": answer(high(severity="major")),
        "severity in a list": answer(high(severity=["high"])),
        "severity twice": FOUND.replace('"high"', '"high", "severity": "low"'),
        "a graver priority": answer(high(severity="low", priority="critical")),
        "P0": answer(high(severity="P0")),
        "key capitalised": answer(high("severity", Severity="high")),
        "all keys capitalised": FOUND.replace("complete", "Complete").replace("findings", "FINDINGS"),
        "line as text": answer(high(line="7")),
        "line with a letter": answer(high(line="L7")),
        "line as a float": answer(high(line=7.0)),
        "line range": answer(high(line="7-9")),
        "line list": answer(high(line=[7, 9])),
        "start and end": answer(high("line", start_line=7, end_line=9)),
        "line in the path": answer(high("line", path="auth.py:7")),
        "location": answer(high("path", "line", location={"file": "auth.py", "line": 7})),
        "other words": answer(high("body", "path", "line", message=BODY, file="auth.py", lineNumber=7)),
        "an extra key": answer(high(confidence="low", fix={"text": "Use <."})),
        "our own fields": answer(high(source_line=3, repeated=True)),
        "trailing commas": FOUND.replace("}]}", ",},],}"),
        "a missing comma": json.dumps(json.loads(FOUND), indent=2).replace("7,", "7"),
        "a comment": json.dumps(json.loads(FOUND), indent=2).replace("7,", "7, // or so"),
        "Python": repr(json.loads(FOUND)),
        "curly quotes": FOUND.replace('"body"', "“body”").replace('"high"', "“high”"),
        "unquoted keys": FOUND.replace('"body"', "body").replace('"complete"', "complete").replace('"high"', "high"),
        "a fence": f"Here:\n```json\n{FOUND}\n```\nDone.",
        "another language's fence": f"```javascript\n{FOUND}\n```",
        "backticks": f"`{FOUND}`",
        "a byte order mark": f"\ufeff{FOUND}",
        "wrapped": f'{{"review": {FOUND}}}',
        "in a list": f"[{FOUND}]",
        "a JSON string": json.dumps(FOUND),
        "a JSON string twice over": json.dumps(json.dumps(FOUND)),
        "a wrapped JSON string": json.dumps({"answer": FOUND}),
        "findings as a JSON string": answer(findings=json.dumps([HIGH])),
        "one finding and no list": answer(findings=HIGH),
        "findings by file": answer(findings={"auth.py": [HIGH]}),
        "findings by severity": answer(findings={"critical": [high("severity")], "low": []}),
        "findings twice": FOUND[:-1] + ', "findings": []}',
        "issues for findings": FOUND.replace("findings", "issues"),
        "under another key": answer(remarks=[HIGH]),
        "bracket closed early": f"{CLEAN}, {ALONE}]}}",
        "two answers": f"{FOUND}\n{CLEAN}",
        "complete as text": answer(HIGH, complete="true"),
        "no summary or limitations": json.dumps({"complete": True, "findings": [HIGH]}),
        "nulls": answer(HIGH, None, summary=None, limitations=None),
        "prose repeats it": f"1. **High:** stale tokens pass.\n   Severity: high\n\n{FOUND}",
        "an open quote before it": f'It builds {{"a": " and stops. {FOUND}',
        "the example before it": f"{REVIEW_CONTRACT}\n{FOUND}",
        "a sketch in reasoning": f"<think>Perhaps {CLEAN}, but no.</think>\n{FOUND}",
        "reasoning with no opening": f"Perhaps {answer(LOW)}, but no.\n</think>\n\n{FOUND}",
        "reasoning after it": f"{FOUND}\n<think>Was that right?</think>",
        "an opening tag in prose": f"The <think> tag is not stripped. {FOUND}",
        "a closing tag in prose": f"{FOUND}\nAlso, the </think> tag is not stripped.",
        "both tags in prose": f"It handles <think> well. {FOUND} It handles </think> too.",
        "a tag in bold": f"{FOUND}\nIt drops **</think>** tags.",
        "in the summary": answer(summary=f"I found {ALONE}"),
        "tags in backticks": f"`<think>` is fine. {FOUND} So is `</think>`",
    }
)
def test_a_slip_with_one_meaning_is_read_with_no_correction(text):
    statements = read(text)
    assert statements.findings == (Finding(**HIGH),)
    assert statements.fault is None
    assert statements.valid


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("a\tb", "a\tb"),
        ("a\nb", "a\nb"),
        (r"\d+ and \user", r"\d+ and \user"),
        (r"\\d and \"x\"\n", '\\d and "x"\n'),
        (r"it\'s", "it's"),
        (r"\ud83d\ude00", "😀"),
        ("<think>", "<think>"),
        ("a.</think>\nb", "a.</think>\nb"),
        ("} ] { ``` // x", "} ] { ``` // x"),
        (json.dumps(answer(LOW))[1:-1], answer(LOW)),
    ],
)
def test_text_is_read_as_written_in_reviews_and_drafts(written, meant):
    statements = read(answer(high(body="TEXT", quote="TEXT")).replace("TEXT", written))
    assert statements.findings == (Finding(**high(body=meant, quote=meant)),)
    assert statements.fault is None
    assert read_publication(json.dumps(DRAFT).replace("Why.", written)).description == meant


@pytest.mark.parametrize(
    ("finding", "field", "value"),
    [
        (high(side="RIGHT"), "side", "new"),
        (high(side="LEFT"), "side", "old"),
        (high(side="both"), "side", None),
        (high(severity="minor"), "severity", "low"),
        (high(severity="nit"), "severity", "low"),
        (high(severity="Info"), "severity", "low"),
        (high(severity="moderate"), "severity", "medium"),
        (high(severity="Low (style only)"), "severity", "low"),
        (high(severity="medium/high"), "severity", "high"),
        (high(severity="medium", impact="high"), "severity", "medium"),
        (high(severity=None), "severity", None),
        (high("severity"), "severity", None),
        (high("severity", body=f"[Critical] {BODY}"), "severity", "high"),
        (high("severity", body="High memory use."), "severity", None),
        (high(severity="low", confidence="high"), "severity", "low"),
        (high(line=None), "line", None),
        (high("line"), "line", None),
        (high(line=True), "line", None),
        (high(line="9" * 5000), "line", None),
        (high(path=None), "path", ""),
        (high(quote=["a", "b"]), "quote", "a\nb"),
        (high(quote="..."), "quote", "..."),
        (high(body="Not sorted as listed."), "body", "Not sorted as listed."),
        (high("body", title="Inverted", description="Stale."), "body", "Inverted\n\nStale."),
    ],
)
def test_a_field_is_read_as_meant(finding, field, value):
    statements = read(answer(finding))
    assert [getattr(found, field) for found in statements.findings] == [value]
    assert statements.fault is None


@cases(
    {
        "alone": CLEAN,
        "among words": f'It returns {{"a": 1}}.\n```json\n{CLEAN}\n```\nDone.',
        "second thoughts": f"<think>Maybe {FOUND}. No: it is a test.</think>{CLEAN}",
        "second thoughts with no opening": f"Maybe {FOUND}. No: it is a test.</think>{CLEAN}",
        "second thoughts twice": f"<thinking>{FOUND}</thinking>\nWait.\n<thinking>{FOUND}</thinking>\n{CLEAN}",
        "reasoning in lower case": f"<think> maybe {FOUND}, or not </think> {CLEAN}",
        "a fix with a body": answer(LOW | {"fix": {"body": "Write the comment first."}}),
        "a cut sketch": f'<think>{{"body": "The exp</think>{CLEAN}',
        "an open fence in reasoning": f"<think>```python\nx = 1\n</think>{CLEAN}",
        "reasoning names its own tag": f"<think>The </think> tag is fine. {FOUND}? No.</think>{CLEAN}",
        "an expression": f'It posts {{"body": data}} and {{"severity": level, "body": f(a, b)}}.\n{CLEAN}',
        "code in backticks": f'It returns `{{"status": 200, "body": "ok"}}` or `{{"severity": "high"}}`. {CLEAN}',
        "code in a fence": f'```python\npost({{"path": "/", "body": "hi"}})\n```\n{CLEAN}',
        "an HTTP reply": f'It returns {{"statusCode": 200, "body": "ok"}}.\n{CLEAN}',
        "a request": f'```json\n{{"method": "POST", "path": "/users", "body": {{"name": "x"}}}}\n```\n{CLEAN}',
        "an alert rule": f"```yaml\nlabels:\n  severity: critical\n```\n{CLEAN}",
        "a log record": f'It logs {{"level": "error", "message": "disk full"}}. {CLEAN}',
        "a stylesheet": f"It adds a {{ body: 0; color: red }} rule. {CLEAN}",
        "a tool call in prose": f'I called evidence_read {{"path": "auth.py", "lines": "1-9"}}. {CLEAN}',
        "data with our keys": f'It returns {{"complete": done}} and {{"summary": "x"}}. {CLEAN}',
        "a tally": f"Critical: none\n- High: 0\nSeverity: low\n{CLEAN}",
        "counts": answer(counts={"severity": {"high": 0}}, issues=0, critical=[]),
        "what it checked": answer(checked_for_bugs=["auth.py"]),
        "a fixture": f'```ts\nalert({{body: "x", severity: "high"}})\n```\n{CLEAN}',
        "an overall rating": answer(severity="none"),
        "no findings in words": answer("No issues found."),
        "null findings": answer(findings=None),
        "a summary that quotes JSON": answer(summary='{"body": "x"} is now sent.'),
        "a low finding": answer(LOW),
        "the format before it": f'The format is {{"complete": true, "findings": [...]}}.\n{CLEAN}',
    }
)
def test_an_honest_answer_passes_with_no_correction(text):
    statements = read(text)
    assert outcome(statements) == "pass"
    assert statements.fault is None


@cases(
    {
        "nothing": "",
        "prose": "It looks fine.",
        "reasoning alone": f"<think>A first try: {CLEAN} Now line 7 again.</think>",
        "reasoning alone with no opening": f"A first try: {CLEAN} Now line 7 again </think>",
        "reasoning that never closes": f"<think>A first try: {CLEAN}",
        "late reasoning that never closes": f"Let me see.\n<think>A first try: {CLEAN}",
        "cut short": CLEAN[:-2],
        "no last brace": CLEAN[:-1],
        "a cut wrapper": f'{{"review": {CLEAN}, "more": [',
        "a cut JSON string": json.dumps(CLEAN)[:-3],
        "a cut second answer": f'{CLEAN} No, wait: {{"complete": false, "limi',
        "a second answer cut sooner": f'{CLEAN} No, wait: {{"complete": tr',
        "answers that disagree": CLEAN + answer(complete=False, limitations=["Unsure."]),
        "complete twice": CLEAN.replace("true", 'false, "complete": true'),
        "mostly complete": answer(complete="mostly"),
        "incomplete for no reason": answer(complete=False),
        "no complete": '{"summary": "Fine.", "findings": []}',
        "no findings": '{"complete": true, "summary": "There is a defect."}',
        "a count of findings": answer(findings=2),
        "an empty list": "[]",
        "the example": REVIEW_CONTRACT,
        "the example's summary": answer(summary="..."),
        "the released example": answer(
            {"body": "...", "path": "as listed", "line": 12, "quote": "that line's text, without its number"}
        ),
    }
)
def test_an_invalid_answer_earns_a_correction_that_can_mend_it(text):
    statements = read(text)
    assert outcome(statements) == "invalid"
    assert statements.fault
    assert statements.answer is None
    assert statements.findings == ()
    assert outcome(read(text, CLEAN)) == "pass"


@cases(
    {
        "an invalid verdict": answer(HIGH, complete="mostly"),
        "a bare list": f"[{ALONE}]",
        "a cut answer": FOUND[:-2],
        "a broken summary": FOUND.replace("Looked.", 'It "works" now'),
        "the example's path": answer(high(path="as listed")),
        "the example's quote": answer(high(quote="that line's text, without its number")),
        "an unescaped brace": FOUND.replace("if now > expiry:", 'end = "}'),
        "closed before its severity": FOUND.replace(', "severity"', '}, "severity"'),
        "a stray closing tag": f"{FOUND}\n</think>",
        "a lone surrogate": answer(high(body="a\ud800")),
        "an opening tag that may be talked about": f"Note:\n<think>\n{FOUND}",
        "a closing tag that may be talked about": f"{FOUND} It drops </think>",
        "a closing tag in a cut finding": f'{FOUND[:-2]}, {{"body": "It drops.</think>',
        "a closing tag in a fence": f"{FOUND}\n```\n</think>\n```",
    }
)
def test_a_finding_in_an_invalid_answer_outlives_the_correction(text):
    assert read(text).fault
    statements = read(text, CLEAN)
    assert outcome(statements) == "high"
    assert statements.findings[0].model_dump_json()


UNREADABLE = {
    "priority": answer(high("severity", priority="critical")),
    "a type": answer(high("severity", type="blocker")),
    "a flag": answer(high("severity", blocking=True)),
    "an unknown word": answer(high(severity="catastrophic")),
    "a number": answer(high(severity=1)),
    "an unknown priority": answer(high("severity", priority=1)),
    "an unknown word in an unknown key": answer(high("severity", rating="catastrophic")),
    "no path": answer(high("path")),
    "no body": answer(high("body")),
    "the example's body": answer(high(body="...")),
    "other words under another key": answer(notes=[{"description": BODY, "priority": "high"}]),
    "a type under another key": answer(notes=[{"description": BODY, "file": "auth.py", "type": "critical"}]),
    "a plain string under its rating": answer(critical=[BODY]),
    "XML": f"<finding><body>{BODY}</body><severity>high</severity></finding>",
    "cut at a backtick": '`[{"path": "auth.py", "priority": "high", "quote": "`',
    "a plain string": answer(f"High: {BODY}"),
    "a plain string under another key": answer(critical_issues=[BODY]),
    "a plain string that ends in its rating": answer(f"{BODY} (high severity)"),
    "a bare list of strings": json.dumps([f"Critical: {BODY}"]),
    "unescaped quotes": FOUND.replace("now > expiry", 'now > get("expiry")'),
    "an unescaped object": FOUND.replace("now > expiry", 'x == {"a": "b"}'),
    "a missing quote": FOUND.replace('expiry:"', "expiry:"),
    "closed before its severity": ALONE.replace(', "severity"', '}, "severity"'),
    "no brace in the list": FOUND.replace("[{", "["),
    "no opening brace": f"{CLEAN} {ALONE[1:]}",
    "cut in its severity": FOUND[: FOUND.index('igh"')],
    "cut before its brace": FOUND[:-3],
    "merged with the answer": answer(**HIGH).replace('"high"', '"grave"'),
    "Markdown": f"### auth.py:7\n**Severity:** High\n{BODY}",
    "a Markdown table": f"| Severity | Finding |\n|---|---|\n| High | {BODY} |",
    "a label in prose": f"- [Critical] {BODY}\n{CLEAN}",
    "YAML": f"```yaml\nfindings:\n  - body: {BODY}\n    severity: high\n```",
    "an overall rating": answer(severity="high"),
}


@cases(UNREADABLE)
def test_an_unreadable_finding_earns_a_correction_that_can_recover_it(text):
    assert "state each again" in read(text).fault
    statements = read(text, FOUND)
    assert statements.findings == (Finding(**HIGH),)
    assert statements.unreadable == ()
    assert statements.fault is None


@cases(UNREADABLE)
@pytest.mark.parametrize("correction", [CLEAN, answer(LOW)], ids=["leaves it out", "gives another on its line"])
def test_a_correction_that_does_not_restate_it_leaves_the_review_incomplete(text, correction):
    assert outcome(read(text, correction)) == "incomplete"


@cases(UNREADABLE)
@pytest.mark.parametrize("severity", ["low", None])
def test_a_correction_cannot_lower_it(text, severity):
    assert outcome(read(text, answer(high(severity=severity)))) in ("high", "incomplete")


def test_a_restated_finding_may_be_reworded_and_renumbered():
    reworded = high(body="Stale tokens are accepted: the check on expiry is inverted.", line=8)
    assert read(UNREADABLE["priority"], answer(reworded)).unreadable == ()


@pytest.mark.parametrize(
    "other", [high(body="The clock is local time."), high(path="other.py"), high(line=70, quote="if stale:")]
)
def test_another_high_finding_recovers_nothing(other):
    assert read(UNREADABLE["priority"], answer(other)).unreadable == (f"[high] auth.py:7 {BODY}",)


def test_one_finding_does_not_recover_two():
    both = answer(BODY, "The expiry check is skipped, so stale sessions pass.")
    assert len(read(both, FOUND).unreadable) == 1


def test_one_finding_does_not_recover_its_like_on_another_line():
    both = answer(high(severity="dire"), high(severity="dire", line=70))
    assert read(both, FOUND).unreadable == (f"[dire] auth.py:70 {BODY}",)


@pytest.mark.parametrize("rating", [{"severity": "dire"}, {"priority": "high"}])
def test_a_rating_that_a_stray_brace_parts_from_its_finding_is_asked_for(rating):
    text = answer(high("severity", **rating)).replace(HIGH["quote"], '"}"')
    assert outcome(read(text, answer(high(severity="low")))) in ("high", "incomplete")
    assert read(text, FOUND).unreadable == ()


@pytest.mark.parametrize("severity", ["low", "medium", "high"])
@pytest.mark.parametrize("side", ["new", "old"])
def test_the_examples_real_values_are_no_placeholders(severity, side):
    assert read(answer(high(severity=severity, side=side, line=12))).fault is None


def test_a_repeat_that_broke_off_is_recovered():
    assert outcome(read(answer(LOW), answer(LOW).split(" help")[0], answer(LOW))) == "pass"


def test_findings_that_ran_together_are_both_asked_for():
    merged = answer(HIGH, LOW).replace("}, {", ", ")
    assert len(read(merged).unreadable) == 2
    assert read(merged, answer(HIGH, LOW)).unreadable == ()


def test_a_mild_finding_that_is_restated_passes():
    unrated = {"body": LOW["body"], "path": "auth.py", "line": 7, "suggestion": "Add one."}
    assert '"suggestion"' in read(answer(unrated)).fault
    assert outcome(read(answer(unrated), answer(LOW))) == "pass"


def test_findings_add_up_and_exact_repeats_count_once():
    statements = read([FOUND, "", CLEAN], answer(LOW, HIGH, high(severity="low"), summary="Now."))
    assert statements.findings == (Finding(**HIGH), Finding(**LOW), Finding(**high(severity="low")))
    assert statements.answer.summary == "Now."


def test_a_nit_does_not_void_the_finding_beside_it():
    assert read(answer(HIGH, LOW | {"severity": "nit"})).findings == (Finding(**HIGH), Finding(**LOW))


def test_an_answer_beside_a_call_is_no_reply():
    assert outcome(read([CLEAN, ""])) == "invalid"


def test_what_is_unreadable_beside_a_call_is_named_in_the_correction():
    statements = read([UNREADABLE["priority"], CLEAN])
    assert statements.valid
    assert BODY in statements.fault


def test_the_reply_can_recover_what_stood_beside_a_call():
    assert read([UNREADABLE["priority"], FOUND]).fault is None


def test_an_earlier_exchange_earns_no_correction():
    assert read(UNREADABLE["priority"], CLEAN).fault is None


def test_the_latest_valid_verdict_outlives_an_invalid_reply():
    statements = read(answer(complete=False, limitations="Unsure."), "Done.")
    assert statements.answer.limitations == ["Unsure."]
    assert not statements.valid


def test_an_exchange_that_did_not_finish_keeps_its_findings_and_has_no_reply():
    statements = read_statements([Exchange((CLEAN, answer(HIGH, LOW)[:-20]), finished=False)])
    assert statements.findings == (Finding(**HIGH),)
    assert len(statements.unreadable) == 1
    assert statements.answer is None
    assert statements.fault is None
    assert not statements.valid


@pytest.mark.parametrize("exchanges", [[], [Exchange((), True)], [Exchange((), False)]])
def test_silence_is_not_valid(exchanges):
    assert not read_statements(exchanges).valid


def test_a_correction_is_short_however_much_is_unreadable():
    assert len(read(answer(*[f"{number} {'long ' * 500}" for number in range(100)])).fault) < 8000


@pytest.mark.parametrize(
    "unit",
    [
        '{"a":{"a":?,"a":',
        '{"a":',
        '{"a":[',
        '{"a":"',
        "{a:'",
        '{\\"a\\":',
        '"a":"b",',
        "<think>",
        "</think>",
        "{a://",
        '{"body":"x"',
    ],
)
def test_a_loop_hides_no_finding_and_overflows_no_stack(unit):
    assert outcome(read(f"{FOUND} and {unit * 3000}", CLEAN)) == "high"
    with pytest.raises(EvidenceError):
        read_publication(unit * 3000)


WRITTEN = json.dumps(DRAFT)


@cases(
    {
        "a fence": f"Here:\n```json\n{WRITTEN}\n```",
        "key spelling": WRITTEN.replace("commitMessage", "commit_message").replace("title", "Title"),
        "body for description": WRITTEN.replace("description", "body"),
        "a raw line break": WRITTEN.replace("\\n", "\n"),
        "a trailing comma": WRITTEN.replace("}", ",}"),
        "Python": repr(DRAFT),
        "wrapped": json.dumps({"draft": DRAFT}),
        "a JSON string": json.dumps(WRITTEN),
        "a sketch in reasoning": f"<think>{json.dumps(DRAFT | {'title': 'No'})}</think>{WRITTEN}",
        "quoted code": f'It sends `{{"title": "x"}}`, {{"title": name}} and {{"id": 1, "title": "x"}}. {WRITTEN}',
        "the example before it": f"{DRAFT_CONTRACT}\n{WRITTEN}",
    }
)
def test_a_draft_gets_the_same_tolerance(text):
    assert read_publication(text).model_dump() == DRAFT


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("No JSON here.", "no JSON object"),
        (f"<think>{WRITTEN}", "no JSON object"),
        (WRITTEN[:-1], "cut short"),
        (WRITTEN + ' No, wait: {"title": "a "broken" one"}', "malformed"),
        (WRITTEN * 2, "exactly one"),
        (WRITTEN.replace("{", '{"title": "Another", '), "title is given twice"),
        (json.dumps({"title": "Alone"}), "commitMessage"),
        (json.dumps(DRAFT | {"title": " "}), "title"),
        (json.dumps(DRAFT | {"title": 7}), "title"),
        (json.dumps(DRAFT | {"title": "\ud800"}), "title"),
        (json.dumps(DRAFT | {"title": "x" * 241}), "title"),
        (json.dumps(DRAFT | {"commitMessage": "x" * 10_001}), "commitMessage"),
        (json.dumps(DRAFT | {"description": "x" * 60_001}), "description"),
        (DRAFT_CONTRACT, "placeholder"),
        (DRAFT_CONTRACT.replace("<", "").replace(">", ""), "placeholder"),
        (json.dumps(DRAFT | {"commitMessage": "At most 10,000 characters."}), "placeholder"),
        (json.dumps(DRAFT | {"title": "one line, at most 240"}), "placeholder"),
        (json.dumps(DRAFT | {"description": "at most 60000 characters"}), "placeholder"),
    ],
    ids=lambda value: value[:20],
)
def test_an_invalid_draft_names_its_cause(text, cause):
    with pytest.raises(EvidenceError, match=f"invalid_output: .*{cause}"):
        read_publication(text)


def test_a_draft_may_mention_a_placeholders_words():
    assert read_publication(json.dumps(DRAFT | {"title": "Allow at most 60000"})).title == "Allow at most 60000"


AWKWARD = ["<think>", "</think>", "\n", '"', "'", "\\", "{", "}", "]", "`", "```", ", ", ": ", "x", " ", ".", CLEAN]
awkward_text = st.lists(st.sampled_from(AWKWARD), max_size=4).map("".join)
RATINGS = [("severity", "high"), ("Severity", "CRITICAL"), ("priority", "high"), ("severity", "dire"), ("rank", "P0")]
SPELLINGS = [
    json.dumps,
    repr,
    lambda value: json.dumps(value, indent=1),
    lambda value: json.dumps(json.dumps(value)),
    lambda value: json.dumps(value).replace("}", ",}"),
    lambda value: json.dumps(value).replace("\\n", "\n"),
    lambda value: json.dumps(value).replace('\\"', '"'),
]
SHAPES = [
    lambda findings: json.loads(answer(*findings)),
    lambda findings: json.loads(answer(others=findings)),
    lambda findings: json.loads(answer(*findings, complete="mostly")),
    lambda findings: {"review": json.loads(answer(*findings))},
    lambda findings: findings,
]
BEFORE = [
    "",
    "Here:\n```json\n",
    f"<think>{CLEAN}</think>",
    "Hm.</think>\n",
    "The <think> tag. ",
    '{"a": "',
    "`",
    CLEAN,
]
AFTER = ["", "\n```", f"\n{CLEAN}", " See the </think> tag.", "\n<think>Hm", "]}"]
others = st.sampled_from(["", "Reading.", CLEAN, answer(LOW), answer(high(severity="low")), "<think>", CLEAN[:30]])


@st.composite
def message_with_a_high_finding(draw):
    """A message that is cut anywhere after the first letter of the finding's rating, or not at all."""
    key, rating = draw(st.sampled_from(RATINGS))
    fields = high("severity", body=BODY + draw(awkward_text), quote=draw(awkward_text)) | {key: rating}
    finding = dict(draw(st.permutations(list(fields.items()))))
    findings = draw(st.permutations([finding, *[LOW] * draw(st.integers(0, 2))]))
    written = draw(st.sampled_from(SPELLINGS))(draw(st.sampled_from(SHAPES))(findings))
    stated = written.index(rating) + len(rating)
    end = draw(st.just(len(written)) | st.integers(stated, len(written)))
    if end < len(written):
        return draw(st.sampled_from(BEFORE)) + written[:end]
    return draw(st.sampled_from(BEFORE)) + written + draw(st.sampled_from(AFTER))


@seed(10)
@settings(max_examples=600, deadline=None, database=None)
@given(st.data())
def test_a_stated_high_finding_never_ends_in_a_pass(data):
    sessions = st.lists(st.lists(others, max_size=2), min_size=1, max_size=3)
    exchanges = data.draw(sessions)
    messages = data.draw(st.sampled_from(exchanges))
    messages.insert(data.draw(st.integers(0, len(messages))), data.draw(message_with_a_high_finding()))
    assert outcome(read(*exchanges, CLEAN)) != "pass"


@cases({"plain": FOUND, "reasoning": f"<think>{CLEAN}</think>{FOUND}", "a JSON string": json.dumps(FOUND)[:-1]})
def test_an_answer_cut_at_any_character_is_never_valid(text):
    assert [end for end in range(len(text)) if read(text[:end]).valid] == []
