"""Stored streams, and logs of requests with their replies.

Every record read here has a `history.ExchangeHistory`, which holds the assembled reply too.
"""

from __future__ import annotations

from repair.formats.base import Entry
from repair.formats.exchanges import recognise

_HERE = "repair.formats.exchanges"

FORMATS: list[Entry] = [
    Entry("vcr", f"{_HERE}.cassettes:YamlCassette", recognise.is_yaml_cassette, (".yaml", ".yml")),
    Entry("vcr", f"{_HERE}.recordings:JsonCassette", recognise.is_json_cassette),
    Entry("har", f"{_HERE}.recordings:Har", recognise.is_har, (".har",)),
    Entry("stream", f"{_HERE}.streams:StoredStream", recognise.is_stream, (".sse",)),
    Entry("batch", f"{_HERE}.batches:Batch", recognise.is_batch),
    Entry("exchanges", f"{_HERE}.logs:ExchangeLines", recognise.is_exchange_lines),
    Entry("exchanges", f"{_HERE}.logs:ExchangeDocument", recognise.is_exchange_document),
    Entry("yaml", f"{_HERE}.cassettes:OtherYaml", recognise.is_other_yaml),
]
