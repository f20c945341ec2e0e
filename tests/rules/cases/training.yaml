defaults: {key: messages}
parts:
  - &ask {role: user, content: Two forecasts.}
  - &done {role: assistant, content: Done.}
  - &wind {type: function, function: {name: wind, arguments: {at: pier}}}
  - &rain {type: function, function: {name: rain, arguments: {at: pier}}}
  - &both {role: assistant, tool_calls: [*wind, *rain]}
  - &human {from: human, value: A forecast.}
  - &gpt {from: gpt, value: Calm.}
  - &call {from: function_call, value: '{"name": "wind", "arguments": {}}'}
  - &seen {from: observation, value: calm}
  - &typed_ask {role: user, content: [{type: text, value: Two forecasts.}]}
  - &typed_calls {role: assistant, content: [&part {type: tool_call, value: '{"name": "wind"}'}, *part]}
cases:
  no ids and object arguments:
    history: [*ask, *both, {role: tool, content: calm}, {role: tool, content: dry}, *done]
  ids on the calls alone:
    history: [*ask, {role: assistant, tool_calls: [{<<: *wind, id: w}]}, {role: tool, content: calm}]
  one list answers both calls:
    history: [*ask, *both, {role: tool, content: '["calm", "dry"]'}, *done]
  a call in any text has a result:
    history: [*ask, {role: assistant, content: "[wind(at='pier')]"}, {role: ipython, content: calm}]
    findings: [note not-checked /messages/2]
  a gap gets a placeholder with no id, in its place:
    history: [*ask, *both, &dry {role: tool, name: rain, content: dry}, *done]
    findings: [error unanswered-call /messages/1/tool_calls/0]
    fixed: [*ask, *both, {role: tool, name: wind, content: MARKED}, *dry, *done]
  sharegpt ends on its target:
    key: conversations
    history: [*human, *call, *seen, *call]
    findings: [note pending-call /conversations/3]
  sharegpt gets an observation:
    key: conversations
    history: [*human, *call, *gpt]
    findings: [error unanswered-call /conversations/1]
    fixed: [*human, *call, {from: observation, value: MARKED}, *gpt]
  sharegpt never loses its alternation:
    key: conversations
    history: [*human, *gpt, *seen, *gpt]
    findings: [error orphan-result /conversations/2]
  unless the observation may become the human's:
    key: conversations
    options: {strategy: {orphan-result: text}}
    history: [*human, *gpt, *seen, *gpt]
    findings: [error orphan-result /conversations/2]
    fixed: [*human, *gpt, {from: human, value: MARKED}, *gpt]
  sharegpt with calls in tags:
    key: conversations
    history: [*human, {from: gpt, value: "<tool_call>wind</tool_call>"}, {from: tool, value: calm}]
    findings: [note not-checked /conversations/1]
  one typed message answers several calls:
    history: [*typed_ask, *typed_calls, {role: tool, content: [{type: text, value: both}]}, *typed_ask]
  typed calls with no answer:
    history: [*typed_ask, *typed_calls, *typed_ask]
    findings: [error unanswered-call /messages/1/content/0, error unanswered-call /messages/1/content/1]
    fixed: [*typed_ask, *typed_calls, &unknown {role: tool, content: [{type: text, value: MARKED}]}, *unknown, *typed_ask]
