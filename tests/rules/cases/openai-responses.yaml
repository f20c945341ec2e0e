defaults: {dialect: openai-responses, key: input}
parts:
  - &ask {role: user, content: Tune the harp.}
  - &more {role: user, content: "And the lute?"}
  - &said {role: assistant, content: Tuning.}
  - &msg {<<: *said, id: msg_1}
  - &rs {type: reasoning, id: rs_1, summary: [], encrypted_content: e1}
  - &rs2 {type: reasoning, id: rs_2, summary: [], encrypted_content: e2}
  - &a {type: function_call, call_id: a, name: tune, arguments: "{}"}
  - &b {type: function_call, call_id: b, name: pluck, arguments: "{}"}
  - &fc {<<: *a, id: fc_1}
  - &ra {type: function_call_output, call_id: a, output: tuned}
  - &rb {type: function_call_output, call_id: b, output: plucked}
  - &unknown_a {<<: *ra, output: MARKED}
  - &click {type: computer_call, id: cu_1, call_id: c, action: {type: click}}
cases:
  an output may come late:
    history: [*ask, *a, *said, *more, *ra]
  the server holds the call:
    fields: {previous_response_id: resp_1}
    history: [*ra, *rs]
  each reference excuses one output:
    history: [*ask, {id: fc_9}, *ra, *rb]
    findings: [error orphan-result /input/3]
    fixed: [*ask, {id: fc_9}, *ra]
  a compaction may hide the call:
    history: [{type: compaction, encrypted_content: e}, *ra]
    findings: [warning orphan-result /input/1]
  a hosted shell needs no output:
    history: [*ask, {type: shell_call, call_id: s, environment: {type: container_reference}}, *more]
  a program that made calls may stay open:
    history: [*ask, {type: program, id: p_1, call_id: p}, {<<: *a, caller: {caller_id: p}}, *ra]
  an unknown item may follow reasoning:
    history: [*ask, *rs, {type: hologram_call, id: h_1}, *more]
  the placeholder goes after the run:
    history: [*ask, *rs, *fc, *said, *more]
    findings: [error unanswered-call /input/2]
    fixed: [*ask, *rs, *fc, *said, *unknown_a, *more]
  an output answers the nearest run under a reused id:
    history: [*ask, *a, *more, {<<: *a, name: pluck}, *ra]
    findings: [error unanswered-call /input/1, error duplicate-call-id /input/3]
    fixed: [*ask, *a, *unknown_a, *more, {<<: *a, name: pluck, call_id: &second call_042a5f2e7634c4c80a75691b}, {<<: *ra, call_id: *second}]
  an approval is never given:
    history: [*ask, &request {type: mcp_approval_request, id: r, name: pay}, *more]
    findings: [error unanswered-call /input/1]
    fixed: [*ask, *request, {type: mcp_approval_response, approval_request_id: r, approve: false, reason: MARKED}, *more]
  a computer call goes and frees its reasoning:
    history: [*ask, *rs, *click, *more]
    findings: [error unanswered-call /input/2]
    fixed: [*ask, {type: reasoning, summary: [], encrypted_content: e1}, *more]
  two screenshots cannot be joined:
    history: [*ask, *click, {type: computer_call_output, call_id: c, output: {file_id: f1}}, {type: computer_call_output, call_id: c, output: {file_id: f2}}]
    findings: [error duplicate-result /input/3]
  an output of the wrong type is kept:
    history: [*ask, &custom {type: custom_tool_call, call_id: a, name: sql, input: x}, *ra]
    findings: [error unanswered-call /input/1, error orphan-result /input/2]
    fixed: [*ask, *custom, {<<: *ra, type: custom_tool_call_output}]
  azure detaches one run and no other:
    options: {target: azure}
    history: [*ask, *rs, *fc, *msg, *ra, *rs2, {<<: *b, id: fc_2}, *rb]
    findings: [error consumed-reasoning /input/3]
    fixed: [*ask, *a, *said, *ra, *rs2, {<<: *b, id: fc_2}, *rb]
  openai only warns of it:
    history: [*ask, *rs, *fc, *msg, *ra]
    findings: [warning consumed-reasoning /input/3]
  or drops the message when asked:
    options: {target: azure, strategy: {consumed-reasoning: drop}}
    history: [*ask, *rs, *fc, *msg, *ra]
    findings: [error consumed-reasoning /input/3]
    fixed: [*ask, *rs, *fc, *ra]
  stand-in ids are no duplicates:
    history: [*ask, {<<: *a, id: __fake_id__}, *ra, {<<: *said, id: __fake_id__}]
    findings: [error invalid-item-id /input/1, error invalid-item-id /input/3]
    fixed: [*ask, *a, *ra, *said]
  empty ids with counts that differ:
    history: [*ask, {<<: *a, call_id: ""}, {<<: *b, call_id: ""}, {<<: *ra, call_id: ""}]
    findings: [error invalid-call-id /input/1, error invalid-call-id /input/2, error invalid-call-id /input/3]
  deepseek wants outputs right after the calls:
    options: {target: deepseek}
    history: [*ask, *a, *said, *b, *ra, *rb]
    findings: [error misplaced-result /input/4]
    fixed: [*ask, *a, *ra, *said, *b, *rb]
  an output answers the oldest open call:
    history: [*ask, *a, *more, {<<: *b, call_id: a}, *ra, {<<: *rb, call_id: a}]
    findings: [error duplicate-call-id /input/3]
    fixed: [*ask, *a, *more, {<<: *b, call_id: *second}, *ra, {<<: *rb, call_id: *second}]
  empty ids pair across a message:
    history: [*ask, {<<: *a, call_id: ""}, *more, {<<: *ra, call_id: ""}]
    findings: [error invalid-call-id /input/1]
    fixed: [*ask, {<<: *a, call_id: &minted call_5feceb66ffc86f38d952786c}, *more, {<<: *ra, call_id: *minted}]
  a stored call cannot have had so long an id:
    fields: {previous_response_id: resp_1}
    history: [{<<: *ra, call_id: ccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc}]
    findings: [error invalid-call-id /input/0]
  a dropped function call detaches the reasoning that led to it:
    options: {strategy: {unanswered-call: drop}}
    history: [*ask, *rs, *fc, *b, *rb]
    findings: [error unanswered-call /input/2]
    fixed: [*ask, {type: reasoning, summary: [], encrypted_content: e1}, *b, *rb]
