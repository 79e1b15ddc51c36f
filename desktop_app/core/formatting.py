"""Formats figures as people say them."""

from collections.abc import Sequence


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_clock(seconds: float) -> str:
    minutes, second = divmod(round(max(seconds, 0)), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def format_duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{max(round(seconds), 1)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def format_percentage(share: float) -> str:
    if share < 0.001:
        return "<0.1%"
    return f"{share:.1%}" if share < 0.0995 else f"{share:.0%}"


def format_size(size: int) -> str:
    if size < 1e6:
        return f"{size / 1e3:.0f} kB"
    if size >= 1e9:
        return f"{size / 1e9:,.1f} GB"
    decimals = 1 if size < 1e7 else 0
    return f"{size / 1e6:,.{decimals}f} MB"


def quote_names(names: Sequence[str]) -> str:
    """Join one name or more, as in “One”, “Two” and “Three”."""
    *others, last = (f"“{name}”" for name in names)
    return f"{', '.join(others)} and {last}" if others else last


def quote_ending(text: str, length: int = 50) -> str:
    """Return the end of `text`, on one line and in quotation marks."""
    ellipsis = "…" if len(text) > length else ""
    ending = " ".join(text[-length:].split())
    return f"“{ellipsis}{ending}”"
