defaults: {key: contents, fields: {model: gemini-2.5-pro}}
parts:
  - &ask {role: user, parts: [{text: Feed the hens.}]}
  - &more {role: user, parts: [{text: "And the ducks?"}]}
  - &a {functionCall: {name: feed}}
  - &b {functionCall: {name: count}}
  - &ra {functionResponse: {name: feed, response: {output: fed}}}
  - &rb {functionResponse: {name: count, response: {output: 9}}}
  - &calls_a {role: model, parts: [*a]}
  - &calls_ab {role: model, parts: [*a, *b]}
  - &gives_a {role: user, parts: [*ra]}
cases:
  streamed chunks are one step:
    history: [*ask, *calls_a, {role: model, parts: [*b, {text: ""}]}, {role: user, parts: [*rb, *ra]}]
  fragments are one call:
    history: [*ask, {role: model, parts: [{functionCall: {name: feed, willContinue: true}}, {functionCall: {}}]}, *gives_a]
  an unknown model only warns of signatures:
    fields: {}
    history: [*ask, *calls_a, *gives_a]
    findings: [warning missing-reasoning /contents/1/parts/0]
  a placeholder keeps the order of the calls:
    history: [*ask, {role: model, parts: [*b, *a, *b]}, {role: user, parts: [*rb, *rb]}]
    findings: [error unanswered-call /contents/1/parts/1]
    fixed: [*ask, {role: model, parts: [*b, *a, *b]}, {role: user, parts: [*rb, {functionResponse: {name: feed, response: {error: MARKED}}}, *rb]}]
  snake case stays snake case:
    fields: {model: gemini-3-pro}
    history: [*ask, {role: model, parts: [{function_call: {name: feed}}, {function_call: {name: count}}]}, {role: user, parts: [*ra]}]
    findings: [error missing-reasoning /contents/1/parts/0, error unanswered-call /contents/1/parts/1]
    fixed: [*ask, {role: model, parts: [{function_call: {name: feed}, thought_signature: skip_thought_signature_validator}, {function_call: {name: count}}]}, {role: user, parts: [*ra, {function_response: {name: count, response: {error: MARKED}}}]}]
  a response never joins the user's text:
    history: [*ask, *calls_a, *more, *gives_a]
    findings: [error misplaced-result /contents/3/parts/0]
    fixed: [*ask, *calls_a, *gives_a, *more]
  an early response finds its call by name:
    history: [*ask, *calls_a, {role: user, parts: [*ra, &again {functionResponse: {name: feed, response: {output: again}}}]}, *calls_a, *more]
    findings: [error misplaced-result /contents/2/parts/1]
    fixed: [*ask, *calls_a, *gives_a, *calls_a, {role: user, parts: [*again]}, *more]
  both payloads are kept:
    history: [*ask, *calls_a, {role: user, parts: [*ra, *again]}]
    findings: [error duplicate-result /contents/2/parts/1]
    fixed: [*ask, *calls_a, {role: user, parts: [{functionResponse: {name: feed, response: {output: [{output: fed}, {output: again}]}}}]}]
  a response gets its call's id:
    history: [*ask, &with_id {role: model, parts: [{functionCall: {name: feed, id: g}}]}, *gives_a]
    findings: [error mismatched-result /contents/2/parts/0]
    fixed: [*ask, *with_id, {role: user, parts: [{functionResponse: {name: feed, id: g, response: {output: fed}}}]}]
  content in another spelling is not thrown away:
    history: [*ask, {role: model, content: Fed.}]
    findings: [error empty-content /contents/1]
  a trimmed history's first response is not the last call's:
    history: [*gives_a, &said {role: model, parts: [{text: Fed.}]}, *more, *calls_a]
    findings: [error orphan-result /contents/0/parts/0, note pending-call /contents/3/parts/0]
    fixed: [*said, *more, *calls_a]
  a copy does not answer an earlier call:
    history: [*ask, *calls_a, *more, *calls_a, {role: user, parts: [*ra, *ra]}]
    findings: [error unanswered-call /contents/1/parts/0, error duplicate-result /contents/4/parts/1]
    fixed: [*ask, *calls_a, {role: user, parts: [&unknown {functionResponse: {name: feed, response: {error: MARKED}}}]}, *more, *calls_a, *gives_a]
  a copy does not shift the responses of one name:
    history: [*ask, &twice {role: model, parts: [*a, *a]}, {role: user, parts: [*ra, *ra, &full {functionResponse: {name: feed, response: {output: full}}}]}]
    findings: [error duplicate-result /contents/2/parts/1]
    fixed: [*ask, *twice, {role: user, parts: [*ra, *full]}]
  spread responses keep their calls when one is missing:
    history: [*ask, &thrice {role: model, parts: [*a, *a, *a]}, *gives_a, {role: user, parts: [*full]}]
    findings: [error unanswered-call /contents/1/parts/2, error misplaced-result /contents/3/parts/0]
    fixed: [*ask, *thrice, {role: user, parts: [*ra, *full, *unknown]}]
