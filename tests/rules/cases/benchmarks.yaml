defaults: {key: messages}
parts:
  - &ask {role: user, content: Fix it.}
  - &calls {role: assistant, content: "", tool_calls: [{id: a, type: function, function: {name: bash, arguments: "{}"}}]}
  - &swe_ask {<<: *ask, agent: main, message_type: observation}
  - &swe_calls {<<: *calls, agent: main}
  - &tau_ask {<<: *ask, turn_idx: 0}
  - &tau_calls {role: assistant, turn_idx: 1, tool_calls: [{id: a, name: look, arguments: {}}]}
  - &step_ask {step_id: 1, source: user, message: Fix it.}
  - &step_calls {step_id: 2, source: agent, message: "", tool_calls: [{tool_call_id: a, function_name: bash}, {tool_call_id: b, function_name: bash}]}
  - &step_last {step_id: 3, source: agent, message: Done.}
cases:
  mini-swe-agent ends on its submit call:
    history: [*ask, *calls, {role: exit, content: diff}]
    findings: [note pending-call /messages/1/tool_calls/0]
  swe-agent links by a list:
    key: history
    history: [*swe_ask, *swe_calls, *swe_ask]
    findings: [error unanswered-call /history/1/tool_calls/0]
    fixed: [*swe_ask, *swe_calls, {role: tool, content: MARKED, agent: main, message_type: observation, tool_call_ids: [a]}, *swe_ask]
  swe-agent in text mode:
    key: history
    history: [*swe_ask, {role: assistant, content: ls, action: ls, agent: main}, *swe_ask]
    findings: [note not-checked /history/1]
  a simulated user's calls are not the agent's:
    history: [*tau_ask, {role: user, tool_calls: [{id: u, name: toggle, requestor: user}]}, {role: tool, id: v, requestor: user}, *ask]
  tau2 wraps results:
    history: [*tau_ask, *tau_calls, {role: tool, tool_messages: [{role: tool, id: a, content: ok}]}, *ask]
  tau2 keeps its turns in order:
    history: [*tau_ask, *tau_calls, {<<: *ask, turn_idx: 2}]
    findings: [error unanswered-call /messages/1/tool_calls/0]
    fixed: [*tau_ask, *tau_calls, {role: tool, id: a, content: MARKED, requestor: assistant, error: true, turn_idx: 2}, {<<: *ask, turn_idx: 3}]
  an observation may answer a whole step:
    key: steps
    history: [*step_ask, {<<: *step_calls, observation: {results: [{content: both}]}}, *step_last]
  a result returns to the step of its call:
    key: steps
    history: [*step_ask, *step_calls, {<<: *step_last, observation: {results: [&late {source_call_id: a, content: ok}]}}]
    findings: [error unanswered-call /steps/1/tool_calls/1, error misplaced-result /steps/2/observation/results/0]
    fixed: [*step_ask, {<<: *step_calls, observation: {results: [*late, {source_call_id: b, content: MARKED}]}}, {<<: *step_last, observation: {results: []}}]
  an observation only loses a link that leads nowhere:
    key: steps
    history: [*step_ask, {<<: *step_last, observation: {results: [*late]}}]
    findings: [error orphan-result /steps/1/observation/results/0]
    fixed: [*step_ask, {<<: *step_last, observation: {results: [{content: ok}]}}]
  swe-agent's links without its other keys:
    history: [*ask, *calls, {role: tool, content: ok, tool_call_ids: [a]}, *ask]
  a langchain call that is only a block:
    history: [{type: human, content: Fix it.}, {type: ai, content: [{type: tool_use, id: a, name: bash, input: {}}]}, {type: tool, tool_call_id: a, content: ok}]
