defaults: {dialect: anthropic, key: messages}
parts:
  - &ask {role: user, content: Mow the lawn.}
  - &more {role: user, content: "And the hedge?"}
  - &done {role: assistant, content: Done.}
  - &text {type: text, text: Starting.}
  - &a {type: tool_use, id: a, name: mow, input: {}}
  - &b {type: tool_use, id: b, name: trim, input: {}}
  - &ra {type: tool_result, tool_use_id: a, content: mown}
  - &rb {type: tool_result, tool_use_id: b, content: trimmed}
  - &unknown_a {type: tool_result, tool_use_id: a, content: MARKED, is_error: true}
  - &calls_a {role: assistant, content: [*a]}
  - &gives_a {role: user, content: [*ra]}
  - &think {type: thinking, thinking: Hm., signature: s1}
  - &think2 {type: thinking, thinking: Ah., signature: s2}
  - &code {type: server_tool_use, id: srvtoolu_c, name: code_execution, input: {}}
  - &ran {type: code_execution_tool_result, tool_use_id: srvtoolu_c, content: {stdout: ok}}
  - &from_code {<<: *a, caller: {type: code_execution_20260120, tool_id: srvtoolu_c}}
  - &seam {type: fallback, from: {model: m1}, to: {model: m2}}
  - &image {type: image, source: {type: url, url: "https://example.org/lawn.png"}}
cases:
  results split over messages and out of order:
    history: [*ask, {role: assistant, content: [*a, *text, *b]}, {role: user, content: [*rb]}, *gives_a, *more]
  a server result opens the next message:
    history: [*ask, {role: assistant, content: [*code, *a]}, *gives_a, {role: assistant, content: [*ran, *text]}, *more]
  a running call reports again later:
    history: [*ask, *calls_a, {role: user, content: [{<<: *ra, status: running}]}, *done, *gives_a]
  blocks inside an input are not blocks:
    history: [*ask, {role: assistant, content: [{<<: *a, input: {content: [*rb]}}]}, *gives_a]
  a thread holds the call:
    fields: {thread: {type: continue, previous_message_id: msg_1}}
    history: [*gives_a]
    findings: [note not-checked /thread]
  a cut-off call that was answered anyway:
    history: [*ask, {<<: *calls_a, stop_reason: max_tokens}, *gives_a]
    findings: [note response-field /messages/1]
  the placeholder opens the user's blocks:
    history: [*ask, {role: assistant, content: [*a, *b]}, {role: user, content: [*rb]}]
    findings: [error unanswered-call /messages/1/content/0]
    fixed: [*ask, {role: assistant, content: [*a, *b]}, {role: user, content: [*unknown_a, *rb]}]
  late results gather in one message:
    history: [*ask, {role: assistant, content: [*a, *b]}, *more, *done, {role: user, content: [*ra, *rb]}]
    findings: [error misplaced-result /messages/4/content/0, error misplaced-result /messages/4/content/1]
    fixed: [*ask, {role: assistant, content: [*a, *b]}, {role: user, content: [*ra, *rb]}, *more, *done]
  a reply is split around its results:
    history: [*ask, {role: assistant, content: [*a, *ra, *b, *rb, *text]}]
    findings: [error misplaced-result /messages/1/content/1, error misplaced-result /messages/1/content/3]
    fixed: [*ask, *calls_a, *gives_a, {role: assistant, content: [*b]}, {role: user, content: [*rb]}, {role: assistant, content: [*text]}]
  the halves of a reply are rejoined:
    history: [*ask, {role: assistant, content: [*code]}, *more, {role: assistant, content: [*ran, *text]}]
    findings: [error misplaced-result /messages/3/content/0]
    fixed: [*ask, {role: assistant, content: [*code]}, {role: assistant, content: [*ran, *text]}, *more]
  the container comes from the same reply:
    history: &open_code [*ask, {role: assistant, content: [*code, *a], container: {id: c1}}, *gives_a]
    findings: [note response-field /messages/1, error missing-container /messages/1/content/0, note pending-call /messages/1/content/0]
    adds: {container: c1}
    fixed: *open_code
  a container with skills only gets its id:
    fields: {container: {skills: []}}
    history: *open_code
    findings: [note response-field /messages/1, error missing-container /messages/1/content/0, note pending-call /messages/1/content/0]
    adds: {container: {skills: [], id: c1}}
    fixed: *open_code
  a bare list has no place for a container:
    key: null
    history: *open_code
    findings: [note response-field /1, error missing-container /1/content/0, note pending-call /1/content/0]
  a finished reply's container is not borrowed:
    history: [*ask, {<<: *done, container: {id: old}}, *more, {role: assistant, content: [*code, *a]}, *gives_a]
    findings: [note response-field /messages/1, error missing-container /messages/3/content/0, note pending-call /messages/3/content/0]
  text waits until the server's work is done:
    history: [*ask, {role: assistant, content: [*code, *a]}, *gives_a, *more, {role: assistant, content: [*ran]}]
    findings: [error interrupted-call /messages/3]
    fixed: [*ask, {role: assistant, content: [*code, *a]}, *gives_a, {role: assistant, content: [*ran]}, *more]
  an interrupted server call that never finishes goes:
    history: [*ask, {role: assistant, content: [*code, *a]}, {role: user, content: [*ra, *text]}]
    findings: [note pending-call /messages/1/content/0, error interrupted-call /messages/2/content/1]
    fixed: [*ask, *calls_a, {role: user, content: [*ra, *text]}]
  interrupted code that made calls is flagged:
    history: [*ask, {role: assistant, content: [*code, *from_code]}, {role: user, content: [*ra, *text]}]
    findings: [note pending-call /messages/1/content/0, error interrupted-call /messages/2/content/1]
  a renamed server call takes its callers along:
    fields: {container: c1}
    history: [*ask, {role: assistant, content: [{<<: *code, id: c}, {<<: *a, caller: {type: code_execution_1, tool_id: c}}]}, *gives_a]
    findings: [error invalid-call-id /messages/1/content/0, note pending-call /messages/1/content/0]
    fixed: [*ask, {role: assistant, content: [{<<: *code, id: &new srvtoolu_2e7d2c03a9507ae265ecf5b5}, {<<: *a, caller: {type: code_execution_1, tool_id: *new}}]}, *gives_a]
  a seam's calls go with their results:
    history: [*ask, {role: assistant, content: [*think, *text, *a, *seam, *b]}, {role: user, content: [*ra, *rb]}]
    findings: [error fallback-seam /messages/1/content/3]
    fixed: [*ask, {role: assistant, content: [*text, *b]}, {role: user, content: [*rb]}]
  the live call keeps the result when the refused one had its id:
    history: [*ask, {role: assistant, content: [*a, *seam, *a]}, *gives_a]
    findings: [error fallback-seam /messages/1/content/1]
    fixed: [*ask, *calls_a, *gives_a]
  the beta keeps the marker:
    fields: {betas: [server-side-fallback-2026-06-01]}
    history: [*ask, {role: assistant, content: [*think, *seam, *text]}, *more]
    findings: [error fallback-seam /messages/1/content/1]
    fixed: [*ask, {role: assistant, content: [*seam, *text]}, *more]
  a cut-off call leaves thinking at the end:
    history: [*ask, {role: assistant, content: [*think, *a], stop_reason: max_tokens}, *more]
    findings: [note response-field /messages/1, error truncated-call /messages/1/content/1, error orphan-reasoning /messages/1/content/0]
    fixed: [*ask, *more]
  a refused call gets no result:
    history: [*ask, {role: assistant, content: [*text, *a], stop_reason: refusal}, *more]
    findings: [note response-field /messages/1, error refused-call /messages/1/content/1]
    fixed: [*ask, {role: assistant, content: [*text], stop_reason: refusal}, *more]
  an edit stales only later thinking:
    fields: {model: claude-sonnet-5-5-20261101}
    history: &stale [*ask, {role: assistant, content: [*think, *a]}, *more, {role: assistant, content: [*think2, *text]}]
    findings: [error unanswered-call /messages/1/content/1, warning stale-reasoning /messages/3/content/0]
    fixed: [*ask, {role: assistant, content: [*think, *a]}, {role: user, content: [*unknown_a]}, *more, {role: assistant, content: [*text]}]
  lossless refuses a move that would stale thinking:
    fields: {model: claude-opus-5-5}
    options: {lossless: true}
    history: [*ask, *calls_a, *more, *gives_a, {role: assistant, content: [*think2, *text]}]
    findings: [error misplaced-result /messages/3/content/0]
  dropping a copy stales nothing:
    fields: {model: claude-opus-5-5}
    history: [*ask, *calls_a, *gives_a, *gives_a, {role: assistant, content: [*think, *text]}]
    findings: [error duplicate-result /messages/3/content/0]
    fixed: [*ask, *calls_a, *gives_a, {role: assistant, content: [*think, *text]}]
  a signed block only needs its key:
    history: [*ask, {role: assistant, content: [{type: thinking, signature: s}, *text]}]
    findings: [error unsigned-reasoning /messages/1/content/0]
    fixed: [*ask, {role: assistant, content: [{type: thinking, signature: s, thinking: ""}, *text]}]
  an error's image moves behind the results:
    history: [*ask, *calls_a, {role: user, content: [{<<: *ra, is_error: true, content: [*text, *image]}]}]
    findings: [error malformed-result /messages/2/content/0]
    fixed: [*ask, *calls_a, {role: user, content: [{<<: *ra, is_error: true, content: [*text]}, *image]}]
  cut-off arguments are wrapped and not completed:
    history: [*ask, {role: assistant, content: [{<<: *a, input: '{"area": "fro'}]}, *gives_a]
    findings: [error malformed-arguments /messages/1/content/0]
    fixed: [*ask, {role: assistant, content: [{<<: *a, input: {transcript_repair_arguments: '{"area": "fro'}}]}, *gives_a]
  a leading system message joins the prompt:
    fields: {system: Be kind.}
    history: [{role: developer, content: Be brief.}, *ask]
    findings: [error invalid-role /messages/0, error misplaced-system /messages/0]
    adds: {system: "Be kind.\n\nBe brief."}
    fixed: [*ask]
  a system message with no user turn after it:
    history: [*ask, *done, {role: system, content: Stop.}]
    findings: [error misplaced-system /messages/2]
  nothing would be left:
    history: [*gives_a]
    findings: [error orphan-result /messages/0/content/0, error empty-content /messages]
  an orphan as text goes behind the real results:
    options: {strategy: {orphan-result: text}}
    history: [*ask, *calls_a, {role: user, content: [*rb, *ra]}]
    findings: [error orphan-result /messages/2/content/0]
    fixed: [*ask, *calls_a, {role: user, content: [*ra, {type: text, text: MARKED}]}]
  a merge keeps the failure and the later result's own keys:
    history: [*ask, *calls_a, {role: user, content: [*ra, {<<: *ra, content: jammed, is_error: true, trace: 7}]}]
    findings: [error duplicate-result /messages/2/content/1]
    fixed: [*ask, *calls_a, {role: user, content: [{<<: *ra, content: "mown\n\njammed", is_error: true, trace: 7}]}]
  a result that cites our placeholder is real:
    history: [*ask, *calls_a, {role: user, content: [*ra, {<<: *ra, content: "log: [transcript-repair] No result was recorded for this call. Its outcome is unknown."}]}]
    findings: [error duplicate-result /messages/2/content/1]
    fixed: [*ask, *calls_a, {role: user, content: [{<<: *ra, content: "mown\n\nlog: [transcript-repair] No result was recorded for this call. Its outcome is unknown."}]}]
  a moved result keeps the keys of its message:
    history: [*ask, *calls_a, *more, *done, &stamped {<<: *gives_a, stored_at: noon}]
    findings: [error misplaced-result /messages/4/content/0]
    fixed: [*ask, *calls_a, *stamped, *more, *done]
  a server result before its call, after other server work:
    history: [*ask, {role: assistant, content: [*code, *ran, &ran2 {<<: *ran, tool_use_id: srvtoolu_d}, &code2 {<<: *code, id: srvtoolu_d}]}]
    findings: [error misplaced-result /messages/1/content/2]
    fixed: [*ask, {role: assistant, content: [*code, *ran, *code2, *ran2]}]
  a reply split twice is joined at once:
    history: [*ask, &first {role: assistant, content: [*code]}, *more, &second {role: assistant, content: [*ran, *code2]}, *ask, &third {role: assistant, content: [*ran2]}]
    findings: [error misplaced-result /messages/3/content/0, error misplaced-result /messages/5/content/0]
    fixed: [*ask, *first, *second, *third, *more, *ask]
  a server result of another tool is no answer:
    history: [*ask, {role: assistant, content: [*code, {<<: *ran, type: mcp_tool_result}, *text]}, *more]
    findings: [error unanswered-call /messages/1/content/0, error orphan-result /messages/1/content/1]
    fixed: [*ask, {role: assistant, content: [*text]}, *more]
  text that cuts a server call off for good:
    history: [*ask, {role: assistant, content: [*code, *a]}, &mixed {role: user, content: [*ra, *text]}, *done]
    findings: [error unanswered-call /messages/1/content/0, error interrupted-call /messages/2/content/1]
    fixed: [*ask, *calls_a, *mixed, *done]
  a blank block does not reach the system prompt:
    history: [{role: system, content: [{type: text, text: ""}, *text]}, *ask]
    findings: [error misplaced-system /messages/0, error empty-content /messages/0/content/0]
    adds: {system: [*text]}
    fixed: [*ask]
  a tool message keeps a result that is falsy:
    history: [*ask, *calls_a, {role: tool, tool_call_id: a, content: 0}]
    findings: [error invalid-role /messages/2, error malformed-result /messages/2]
    fixed: [*ask, *calls_a, {role: user, content: [{<<: *ra, content: "0"}]}]
  a loop that waits for its first result has no thinking:
    fields: {thinking: {type: enabled}}
    history: [*ask, *calls_a]
    findings: [note missing-reasoning /messages/1/content/0, note pending-call /messages/1/content/0]
