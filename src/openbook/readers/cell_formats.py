"""Writes a spreadsheet's values as the spreadsheet shows them."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache

_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|(.)')
_DATE_PART = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]|am/pm|y+|m+|d+|h+|s+|.', re.IGNORECASE)
# Excel shows these in each reader's own order of day and month, so they are written in the order that none misreads.
_LOCAL_DATES = ("mm-dd-yy", "m/d/yy", "m/d/yy h:mm", "general")
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)


def displayed(value: object, number_format: str | None) -> str:
    if isinstance(value, str) or value is None:
        return value or ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, number_format or "General")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if "s" in (number_format or "s") else "")
    if isinstance(value, date | time):
        return _moment(value, (number_format or "General").partition(";")[0])
    return str(value)


@cache
def _symbols(section: str) -> list[tuple[str, bool]]:
    """Each piece of a format, and whether it is part of the number's pattern."""
    return [
        (plain or quoted or escaped or currency, bool(plain))
        for quoted, escaped, currency, plain in _TOKEN.findall(section)
    ]


def _number(value: float, number_format: str) -> str:
    sections = number_format.split(";")
    has_own_sign = value < 0 and len(sections) > 1 and ("-" in sections[1] or "(" in sections[1])
    symbols = _symbols(sections[has_own_sign])
    digits = [at for at, (text, is_code) in enumerate(symbols) if is_code and text in "0#?"]
    codes = "".join(text for text, is_code in symbols if is_code)
    pattern = "".join(text for text, _ in symbols[digits[0] : digits[-1] + 1]) if digits else ""
    if not re.fullmatch(r"[0#?,]+(\.[0#?]*)?", pattern) or re.search(r"[<>=]", number_format):
        mask = "".join(text for text, _ in symbols)
        return _masked(value, mask) if digits and re.fullmatch(r"[0#() -]+", mask) else f"{value:.15g}"
    before, after = ("".join(text for text, _ in part) for part in (symbols[: digits[0]], symbols[digits[-1] + 1 :]))
    thousands = len(after) - len(after.lstrip(","))
    whole, _, fraction = pattern.partition(".")
    amount = Decimal(f"{abs(value):.15g}").scaleb(2 * ("%" in codes) - 3 * thousands)
    rounded = _EXACT.quantize(amount, Decimal(1).scaleb(-len(fraction)))
    integer, _, decimals = f"{rounded:{',' if ',' in whole else ''}f}".partition(".")
    decimals = decimals.rstrip("0").ljust(fraction.count("0"), "0")
    sign = "-" if value < 0 and rounded and not has_own_sign else ""
    return (
        f"{sign}{before}{integer.zfill(whole.count('0'))}{'.' if decimals else ''}{decimals}{after[thousands:]}".strip()
    )


def _masked(value: float, mask: str) -> str:
    """A telephone number or a postal code."""
    digits = str(round(value)).zfill(slots := sum(map(mask.count, "0#")))
    stream = iter(digits[-slots:])
    return digits[:-slots] + re.sub("[0#]", lambda _: next(stream), mask)


def _moment(value: date | time, number_format: str) -> str:
    if number_format.lower() in _LOCAL_DATES:
        return str(value).removesuffix(" 00:00:00")
    at = datetime.combine(date.min, value) if isinstance(value, time) else datetime(*value.timetuple()[:6])
    parts = [part for part in _DATE_PART.findall(number_format) if not part.startswith("[")]
    hour = (at.hour - 1) % 12 + 1 if "am/pm" in number_format.lower() else at.hour
    units = "".join(part[0].lower() if part[0].lower() in "ymdhs" else "" for part in parts)
    shown, seen = [], 0
    for part in parts:
        unit, width = part[0].lower(), len(part)
        if unit not in "ymdhs":
            shown.append(("AM", "PM")[at.hour >= 12] if part.lower() == "am/pm" else part.strip('"').removeprefix("\\"))
            continue
        is_minute = unit == "m" and (units[seen - 1 : seen] == "h" or units[seen + 1 : seen + 2] == "s")
        number = at.minute if is_minute else {"y": at.year, "m": at.month, "d": at.day, "h": hour, "s": at.second}[unit]
        if unit == "y":
            shown.append(str(number) if width > 2 else f"{number % 100:02}")
        elif width > 2 and unit in "md":
            shown.append((_MONTHS[at.month - 1] if unit == "m" else _DAYS[at.weekday()])[: 3 if width == 3 else None])
        else:
            shown.append(str(number).zfill(width))
        seen += 1
    return "".join(shown)
