"""Sportscode's XML timeline, which Nacsport and LongoMatch are reported to share."""

import colorsys
import re
from pathlib import Path
from xml.etree import ElementTree

import defusedxml.ElementTree

from hockey_tf import storage
from hockey_tf.errors import InputError
from hockey_tf.timeline import rows, tables, tags
from hockey_tf.timeline.events import Timeline
from hockey_tf.timeline.reading import Reading

# Our own columns travel as labels in groups of these names.
_OWN_GROUPS = ("confidence", "track", "video")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def read(path: Path, reading: Reading) -> Timeline:
    storage.check_size(path, tables.MAX_FILE_BYTES)
    try:
        root = defusedxml.ElementTree.fromstring(path.read_bytes())
    except defusedxml.DefusedXmlException:
        raise InputError(f"{path}: it declares XML entities, which are never expanded. Export it again.") from None
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: the XML cannot be read ({error}). Export it again.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if next(root.iter("all_instances"), None) is None:
        raise InputError(f"{path}: it has no ALL_INSTANCES, so it is no Sportscode timeline.")
    found = (_row(path, number, instance) for number, instance in enumerate(root.iter("instance"), start=1))
    return rows.to_timeline(path, found, reading, from_tagging_tool=True)


def _row(path: Path, number: int, instance: ElementTree.Element) -> rows.Row:
    def text(parent: ElementTree.Element, name: str) -> str:
        return (parent.findtext(name) or "").strip()

    pairs = [(text(label, "group"), text(label, "text")) for label in instance.iter("label")]
    pairs += [("Note", note) for note in [text(instance, "free_text")] if note]
    cells = {"label": text(instance, "code"), "start": text(instance, "start"), "end": text(instance, "end")}
    cells |= {group: value for group, value in pairs if group in _OWN_GROUPS}
    cells["tags"] = tags.join(pair for pair in pairs if pair[0] not in _OWN_GROUPS)
    return f"{path}, instance {text(instance, 'id') or number}", cells


def write(path: Path, timeline: Timeline) -> None:
    root = ElementTree.Element("file")
    instances, lanes = (ElementTree.SubElement(root, name) for name in ("ALL_INSTANCES", "ROWS"))
    for number, event in enumerate(timeline, start=1):
        instance = _add(instances, "instance", ID=number, start=event.start_s, end=event.end_s, code=event.label)
        own = [(group, value) for group in _OWN_GROUPS if (value := getattr(event, group)) not in (None, "")]
        for group, text in tags.split(event.tags) + own:
            _add(instance, "label", **({"group": group} if group else {}), text=text)
    for index, code in enumerate(dict.fromkeys(event.label for event in timeline)):
        red, green, blue = (round(65535 * part) for part in colorsys.hls_to_rgb(index * 0.382 % 1, 0.6, 0.65))
        _add(lanes, "row", code=code, R=red, G=green, B=blue)
    ElementTree.indent(root)
    storage.write_bytes(path, ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n")


def _add(parent: ElementTree.Element, name: str, **children: object) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, name)
    for child, value in children.items():
        ElementTree.SubElement(element, child).text = _NOT_IN_XML.sub("\ufffd", str(value))
    return element
