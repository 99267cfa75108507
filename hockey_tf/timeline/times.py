"""Times as people write them."""

import re

_SECONDS = re.compile(r"\+?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", re.ASCII)
_CLOCK = re.compile(r"(?:(\d{1,3}):(?=[0-5]?\d:))?(\d{1,4}):([0-5]\d(?:\.\d*)?)", re.ASCII)
_UNIT = re.compile(r"\s*(s|secs?|seconds?)$")
_COMMA_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([,.'\u2019\s])\d{3})(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")


def parse_seconds(text: str, decimal_comma: bool = False) -> float:
    """Reads seconds, `mm:ss` or `hh:mm:ss.f`, or raises a ValueError that says why not.

    Args:
        text: The time.
        decimal_comma: Whether the file is known to use one, which settles what "1,234" means.
    """
    plain = _UNIT.sub("", text.strip().lower())
    if _COMMA_THOUSANDS.fullmatch(plain):
        if not decimal_comma:
            raise ValueError(f'"{text}" could be {plain.replace(",", ".")} s or {plain.replace(",", "")} s')
    elif (grouped := _GROUPED.fullmatch(plain)) and not _SECONDS.fullmatch(plain):
        plain = plain.replace(grouped[1], "")
    plain = plain.replace(",", ".")
    if _SECONDS.fullmatch(plain):
        return float(plain)
    if clock := _CLOCK.fullmatch(plain):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3])
    if plain.startswith("-") and _SECONDS.fullmatch(plain[1:]):
        raise ValueError(f'"{text}" is before the first frame')
    raise ValueError(f'"{text}" is not a time')


def clock(time_s: float) -> str:
    """Writes `m:ss.f`, or `h:mm:ss.f` from an hour on."""
    minutes, tenths = divmod(round(time_s * 10), 600)
    lead = f"{minutes // 60}:{minutes % 60:02d}" if minutes >= 60 else str(minutes)
    return f"{lead}:{tenths / 10:04.1f}"
