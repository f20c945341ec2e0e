defaults: {key: messages, fields: &claude {modelId: anthropic.claude-sonnet-4-5, toolConfig: &tools {tools: [{toolSpec: {name: sow}}]}}}
parts:
  - &ask {role: user, content: [&sow {text: Sow the beans.}]}
  - &done {role: assistant, content: [{text: Done.}]}
  - &calls_a {role: assistant, content: [{toolUse: {toolUseId: a, name: sow, input: {}}}]}
  - &ra {toolResult: {toolUseId: a, content: [{text: sown}]}}
  - &unsigned {role: assistant, content: [{reasoningContent: {reasoningText: {text: Hm.}}}, {text: Done.}]}
cases:
  other vendors need no signature:
    fields: {modelId: "qwen.qwen3-32b-v1:0"}
    history: [*ask, *unsigned]
  a profile hides the family:
    fields: {modelId: "arn:aws:bedrock:eu-west-1:1:application-inference-profile/nova-team"}
    history: [*unsigned, *ask]
    findings: [warning leading-assistant /messages/0, warning unsigned-reasoning /messages/0/content/0]
  text before a result only warns:
    history: [*ask, *calls_a, {role: user, content: [*sow, *ra]}]
    findings: [warning misplaced-result /messages/2/content/1]
  messages without request fields need no tool config:
    fields: {}
    history: [*ask, *calls_a, {role: user, content: [*ra]}]
  claude's placeholder is an error result:
    history: [*ask, *calls_a, *ask]
    findings: [error unanswered-call /messages/1/content/0]
    fixed: [*ask, *calls_a, {role: user, content: [{toolResult: {toolUseId: a, content: [{text: MARKED}], status: error}}, *sow]}]
  llama's has no status and stands alone:
    fields: {modelId: "meta.llama3-1-70b-instruct-v1:0", toolConfig: *tools}
    history: [*ask, *calls_a, *ask]
    findings: [error unanswered-call /messages/1/content/0, error mixed-result-turn /messages/2/content/0]
    fixed: [*ask, *calls_a, {role: user, content: [{toolResult: {toolUseId: a, content: [{text: MARKED}]}}]}, {role: assistant, content: [{text: MARKED}]}, *ask]
  an emptied message's neighbours are joined:
    history: [*ask, {role: assistant, content: [{text: ""}]}, *ask]
    findings: [error empty-content /messages/1/content/0, warning role-alternation /messages/2]
    fixed: [{role: user, content: [*sow, *sow]}]
  a blank key is renamed at any depth:
    history: [*ask, {role: assistant, content: [{toolUse: {toolUseId: a, name: sow, input: {rows: [{" ": 1}]}}}]}, {role: user, content: [*ra]}]
    findings: [error malformed-arguments /messages/1/content/0]
    fixed: [*ask, {role: assistant, content: [{toolUse: {toolUseId: a, name: sow, input: {rows: [{transcript_repair_blank_key: 1}]}}}]}, {role: user, content: [*ra]}]
  plain data becomes a json block:
    history: [*ask, *calls_a, {role: user, content: [{toolResult: {toolUseId: a, content: {rows: 3}}}]}]
    findings: [error malformed-result /messages/2/content/0]
    fixed: [*ask, *calls_a, {role: user, content: [{toolResult: {toolUseId: a, content: [{json: {rows: 3}}]}}]}]
  a merge keeps the failure:
    history: [*ask, *calls_a, {role: user, content: [*ra, {toolResult: {toolUseId: a, content: [{text: frost}], status: error}}]}]
    findings: [error duplicate-result /messages/2/content/1]
    fixed: [*ask, *calls_a, {role: user, content: [{toolResult: {toolUseId: a, content: [{text: sown}, {text: frost}], status: error}}]}]
  a tool message of results is recognised:
    history: [*ask, *calls_a, {role: tool, content: [*ra]}]
    findings: [error invalid-role /messages/2]
    fixed: [*ask, *calls_a, {role: user, content: [*ra]}]
  an id that Claude refuses warns for an unknown model:
    fields: {}
    history: [*ask, {role: assistant, content: [{toolUse: {toolUseId: "sow:0", name: sow, input: {}}}]}, {role: user, content: [{toolResult: {toolUseId: "sow:0", content: []}}]}]
    findings: [warning invalid-call-id /messages/1/content/0]
