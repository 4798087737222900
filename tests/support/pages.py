"""Rendering a dataset's report, and reading it back."""

import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

from gdm.analysis import Analysis, analyse
from gdm.report import render
from gdm.storage.results import Variant
from gdm.storage.runs import Run

AWKWARD = ["1", "01", "<b>", "=1+1", "Zoë", "$x$", "$\\bad{$", "_a&b", "</script><i>", "被験者"]


def variant(dataset, where=None, scores=None):
    analysis = analyse(dataset, Analysis(permutations=199), scores)
    return Variant("default", where or {}, dataset, analysis)


def report(*variants, **run):
    return render(variants, Run(number=1, status="complete", **run))


class Page(HTMLParser):
    """The `tags` of a page with their attributes, its visible `text`, and its `figures` by name."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.figures = [], "", {}
        self.feed(html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, attributes := dict(attributes)))
        if tag == "img":
            image = ElementTree.fromstring(base64.b64decode(attributes["src"].partition(",")[2]))
            self.figures[attributes["alt"]] = [text.text for text in image.iterfind(".//{*}text")]

    def handle_data(self, data):
        self.text += "" if self.cdata_elem in ("script", "style") else data
