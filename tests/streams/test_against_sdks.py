"""The providers' own accumulators are given the same events, and must agree."""

from anthropic._models import construct_type as anthropic_type
from anthropic.lib.streaming._messages import accumulate_event
from anthropic.types import RawMessageStreamEvent
from google.genai.types import GenerateContentResponse
from openai import omit
from openai._models import construct_type as openai_type
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.lib.streaming.responses import ResponseStreamState
from openai.types.chat import ChatCompletionChunk
from openai.types.responses import ResponseStreamEvent

from tests.streams import samples
from transcript_rules.streams import assemble


def bare(value):
    """Without the nulls and parsing aids that the SDKs add."""
    if hasattr(value, "model_dump"):
        value = value.model_dump(mode="json", warnings=False)
    if isinstance(value, dict):
        return {
            key: bare(each) for key, each in value.items() if each is not None and key != "index"
        }
    return [bare(each) for each in value] if isinstance(value, list) else value


def test_anthropic():
    events = [anthropic_type(type_=RawMessageStreamEvent, value=e) for e in samples.anthropic()]
    ours, theirs, buffers = assemble(events).response, None, {}
    for event in events:
        theirs = accumulate_event(event=event, current_snapshot=theirs, json_bufs=buffers)
    assert bare(ours) == bare(theirs)
    assert ours["content"][2]["input"] == samples.ARGUMENTS


def test_chat():
    other = samples.chunk({"role": "assistant", "refusal": "No."}, "stop", index=1)
    events = [ChatCompletionChunk.model_validate(event) for event in [*samples.chat(), other]]
    ours, state = assemble(events).response, ChatCompletionStreamState()
    for event in events:
        state.handle_chunk(event)
    assert bare(ours) == bare(state.get_final_completion())


def test_responses_from_the_deltas_alone():
    kept = [event for event in samples.responses()[:-1] if not event["type"].endswith(".done")]
    events = [openai_type(type_=ResponseStreamEvent, value=event) for event in kept]
    ours = assemble([*events, {"type": "response.incomplete"}]).response
    state = ResponseStreamState(input_tools=omit, text_format=omit)
    for event in events:
        theirs = (
            state.accumulate_event(event) if event is not events[0] else state.handle_event(event)
        )
    assert bare(ours["output"]) == bare(theirs.output)


def test_gemini_objects_and_their_snake_case_dumps():
    events = [GenerateContentResponse.model_validate(event) for event in samples.gemini()]
    wanted = assemble(samples.gemini())
    assert assemble(events) == wanted
    assert assemble([event.model_dump(mode="json") for event in events]) == wanted
    assert GenerateContentResponse.model_validate(wanted.response).function_calls == (
        events[-1].function_calls
    )
