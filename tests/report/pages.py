"""Reads a report as text, without a browser."""

import re
from html.parser import HTMLParser
from pathlib import Path

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "data/samples"
_VOID = ("meta", "link", "br", "input")


class Page(HTMLParser):
    def __init__(self, out):
        super().__init__()
        self.html = (out / "report.html").read_text("utf-8")
        self.tags, self._open, self._texts = [], [], {}
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        if tag not in _VOID:
            self._open.append(dict(attributes).get("id"))

    def handle_endtag(self, tag):
        self._open.pop()
        self.handle_data(" ")

    def handle_data(self, data):
        for id in filter(None, self._open):
            self._texts.setdefault(id, []).append(data)

    def __contains__(self, id):
        return id in self._texts

    def __getitem__(self, id):
        """The words in the element with this id."""
        return re.sub(r" (?=[.,])", "", " ".join("".join(self._texts[id]).split()))
