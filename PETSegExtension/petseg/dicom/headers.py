"""A quick way into an ordinary slice's header.

pydicom parses every sequence of undefined length at once, which is most of the time that a series takes to read. Here
each is only stepped over, and pydicom parses the few that are looked at.
"""

import struct
from pathlib import Path

from pydicom import FileDataset
from pydicom.dataelem import RawDataElement
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.tag import BaseTag
from pydicom.uid import ImplicitVRLittleEndian
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32, STANDARD_VR

UNDEFINED_LENGTH = 0xFFFFFFFF
PREAMBLE_BYTES = 132
_PIXEL_DATA, _ITEM, _ITEM_END, _SEQUENCE_END = 0x7FE00010, 0xFFFEE000, 0xFFFEE00D, 0xFFFEE0DD
_VR_OF_CODE = {vr.value.encode(): vr.value for vr in STANDARD_VR}
_LONG_VRS = frozenset(vr.value for vr in EXPLICIT_VR_LENGTH_32)
_IMPLICIT, _EXPLICIT, _LENGTH = (struct.Struct(layout).unpack_from for layout in ("<HHL", "<HH2sH", "<L"))


def parse_header(path: Path, start: bytes) -> FileDataset | None:
    """Return the dataset if the file's first bytes hold a sound little-endian header, up to its pixels.

    Pixels that are not among those bytes stay on disk until they are used.
    """
    try:
        meta, position = _elements(start, PREAMBLE_BYTES, False, 0x00030000)
        file_meta = FileMetaDataset(meta)
        syntax = file_meta.TransferSyntaxUID
        if not syntax.is_little_endian or syntax.is_deflated:
            return None
        is_implicit = syntax == ImplicitVRLittleEndian
        elements, position = _elements(start, position, is_implicit, _PIXEL_DATA)
        tag, vr, length, position = _element_head(start, position, is_implicit)
    except (struct.error, KeyError, ValueError, AttributeError, RecursionError):
        return None
    if tag != _PIXEL_DATA:
        return None
    pixels = start[position : position + length] if position + length <= len(start) else None
    elements[BaseTag(tag)] = RawDataElement(BaseTag(tag), vr, length, pixels, position, is_implicit, True)
    return FileDataset(path, Dataset(elements), None, file_meta, is_implicit, True)


def _elements(data: bytes, position: int, is_implicit: bool, stop_tag: int) -> tuple[dict, int]:
    """Return the elements before the first whose tag is `stop_tag` or higher, and where that one starts."""
    elements: dict[BaseTag, RawDataElement] = {}
    while True:
        group, number, _ = _IMPLICIT(data, position)
        if group << 16 | number >= stop_tag:
            return elements, position
        code, vr, length, start = _element_head(data, position, is_implicit)
        end = position = start + length
        is_implicit_inside = is_implicit
        if length == UNDEFINED_LENGTH:
            is_implicit_inside, vr = is_implicit or vr == "UN", "SQ"
            position = _end_of_nested(data, start, is_implicit_inside)
            end = position - 8
        tag = BaseTag(code)
        elements[tag] = RawDataElement(tag, vr, end - start, data[start:end], start, is_implicit_inside, True)


def _element_head(data: bytes, position: int, is_implicit: bool) -> tuple[int, str | None, int, int]:
    """Return an element's tag, VR and length, and where its value starts."""
    group, number, length = _IMPLICIT(data, position)
    if is_implicit or group == _ITEM >> 16:
        return group << 16 | number, None, length, position + 8
    _, _, code, length = _EXPLICIT(data, position)
    if (vr := _VR_OF_CODE[code]) in _LONG_VRS:
        return group << 16 | number, vr, _LENGTH(data, position + 8)[0], position + 12
    return group << 16 | number, vr, length, position + 8


def _end_of_nested(data: bytes, position: int, is_implicit: bool) -> int:
    """Return the position after the delimiter that ends a sequence or item of undefined length."""
    while True:
        tag, vr, length, position = _element_head(data, position, is_implicit)
        if tag in (_ITEM_END, _SEQUENCE_END):
            return position
        is_open = length == UNDEFINED_LENGTH
        position = _end_of_nested(data, position, is_implicit or vr == "UN") if is_open else position + length
