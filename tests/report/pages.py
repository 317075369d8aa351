"""Reading a report back, as its script does in a browser."""

import base64
import json
import zlib
from html.parser import HTMLParser
from pathlib import Path

import numpy as np


class Page(HTMLParser):
    """`rows` has the texts of each table row, and `views` the data of each viewer."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.rows, self.bold, self.views = [], [], [], [], []
        self.links, self.ids, self.jumps = [], [], []
        self._open, self._row = {}, []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self._open = dict(attributes, tag=tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]
        self.ids += [value for name, value in attributes if name == "id"]
        if tag == "tr":
            self.rows.append(row := [])
            self._row = row

    def handle_endtag(self, tag):
        self._open = {}
        if tag == "tr":
            self._row = []

    def handle_data(self, text):
        if self._open.get("type") == "application/json":
            self.views.append(json.loads(text))
        elif self._open.get("tag") not in ("script", "style") and (text := text.strip()):
            self.texts.append(text)
            self._row.append(text)
            if self._open.get("tag") == "strong":
                self.bold.append(text)
            if "data-jump" in self._open:
                self.jumps.append((text, *map(int, self._open["data-jump"].split())))


def inflate(text):
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8)


def bins(edges):
    """The starts and the ends, in seconds from the first."""
    steps = inflate(edges).reshape(8, -1).T.copy().view("<u4")
    return steps.astype(int).ravel().cumsum().reshape(-1, 2).T


def watts(trace):
    """The lowest and the highest in each bin."""
    highs = inflate(trace["highs"]).astype(float)
    highs[highs == 0] = np.nan
    lows = highs - (inflate(trace["drops"]) if trace["drops"] else 0)
    return trace["knee"] * np.sinh((np.array([lows, highs]) - trace["zero"]) * trace["step"])
