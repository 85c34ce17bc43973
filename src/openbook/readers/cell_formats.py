"""Writes a spreadsheet's values as the spreadsheet shows them."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache
from operator import eq, ge, gt, le, lt, ne

_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|(.)')
_DATE_PART = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]|am/pm|y+|m+|d+|h+|s+|.', re.IGNORECASE)
# Excel shows these in each reader's own order of day and month, so they are written in the order that none misreads.
_LOCAL_DATES = ("mm-dd-yy", "m/d/yy", "m/d/yy h:mm", "general")
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905
_CONDITION = re.compile(r"\[(<=|>=|<>|[<>=])(-?\d+(?:\.\d+)?)\]")
_COMPARE = {"<": lt, "<=": le, ">": gt, ">=": ge, "=": eq, "<>": ne}
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)


def displayed(value: object, number_format: str | None) -> str:
    if isinstance(value, str) or value is None:
        return value or ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, number_format or "General")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(round(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}" + (
            f":{seconds:02}" if "s" in (number_format or "s") else ""
        )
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


def _section(value: float, number_format: str) -> tuple[list[tuple[str, bool]], bool]:
    """The part of the format that applies, and whether it shows the sign in a way of its own."""
    sections = number_format.split(";")
    if _CONDITION.search(number_format):
        tests = (_CONDITION.search(section) for section in sections)
        holding = (at for at, test in enumerate(tests) if not test or _COMPARE[test[1]](value, float(test[2])))
        at = next(holding, 0)
    else:
        at = 1 if value < 0 else 2 if value == 0 else 0
    symbols = _symbols(sections[at]) if at < len(sections) else []
    symbols = symbols if any(text.strip() for text, _ in symbols) else _symbols(sections[0])
    # A negative number that differs only by its colour needs its minus.
    return symbols, "".join(text for text, _ in symbols) != "".join(text for text, _ in _symbols(sections[0]))


def _number(value: float, number_format: str) -> str:
    symbols, has_own_sign = _section(value, number_format)
    digits = [at for at, (text, is_code) in enumerate(symbols) if is_code and text in "0#?"]
    codes = "".join(text for text, is_code in symbols if is_code)
    whole_format = "".join(text for text, _ in symbols)
    if "general" in codes.lower():
        return re.sub("(?i)general", f"{abs(value) if has_own_sign else value:.15g}", whole_format)
    if not digits:
        return whole_format.strip() if any(map(str.isalpha, whole_format)) and not codes.strip() else f"{value:.15g}"
    pattern = "".join(text for text, _ in symbols[digits[0] : digits[-1] + 1])
    if not re.fullmatch(r"[0#?,]+(\.[0#?]*)?", pattern):
        return _masked(value, whole_format) if re.fullmatch(r"[0#() -]+", whole_format) else f"{value:.15g}"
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
