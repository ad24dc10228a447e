"""Reads a record's notebook table."""

from xml.etree import ElementTree


def rows(record):
    table = ElementTree.fromstring(record._repr_html_())
    return [["".join(cell.itertext()) for cell in row] for row in table.find("tbody")]
