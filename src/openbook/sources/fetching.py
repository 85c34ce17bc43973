"""Fetches single web addresses, politely and within bounds."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

import httpx2
from protego import Protego

from openbook.errors import ReadError, SourceOfflineError

AGENT = "openbook"
MOST_BYTES = 50_000_000
_SILENCE_SECONDS = 20
_WHOLE_SECONDS = 120
_LONGEST_DELAY = 60
_TRIES = 3
_MOST_REDIRECTS = 5


class PassingError(ReadError):
    """The server or the network has failed, which says nothing about the page."""


class LongWaitError(PassingError):
    """The server wants no further request for longer than a crawl can wait."""


@dataclass(frozen=True)
class Fetched:
    status: int
    headers: Mapping[str, str]
    body: bytes


class Fetcher:
    def __init__(self, home: str, rate: float, login: tuple[str, str] | None) -> None:
        """The login is for the server of the address `home` alone."""
        self._client = httpx2.Client(headers={"user-agent": AGENT}, timeout=_SILENCE_SECONDS)
        self._home, self._login = httpx2.URL(home), login
        self._delay, self._last, self._rests_until = 1 / rate, 0.0, 0.0
        self._robots: dict[str, Protego] = {}

    def close(self) -> None:
        self._client.close()

    def is_allowed(self, address: str) -> bool:
        robots = httpx2.URL(address).join("/robots.txt")
        if str(robots) not in self._robots:
            self._robots[str(robots)] = rules = self._read_robots(robots)
            self._delay = max(self._delay, min(rules.crawl_delay(AGENT) or 0, _LONGEST_DELAY))
        return bool(self._robots[str(robots)].can_fetch(address, AGENT))

    def get(self, address: str, headers: Mapping[str, str] | None = None) -> Fetched:
        """It follows no redirect: where one leads is the caller's to judge."""
        for attempt in range(_TRIES):
            answer = self._request(address, headers)
            if (wait := _wait_after(answer, attempt)) is None:
                break
            if wait > _LONGEST_DELAY:
                raise LongWaitError(f"the server answered {answer.status}, and asks for a wait of {wait:,.0f} seconds")
            self._rests_until = time.monotonic() + wait
        if answer.status >= 500 or answer.status in (408, 429):
            raise PassingError(f"the server answered {answer.status}")
        return answer

    def _request(self, address: str, headers: Mapping[str, str] | None) -> Fetched:
        time.sleep(max(0, max(self._last + self._delay, self._rests_until) - time.monotonic()))
        self._last = time.monotonic()
        url, home = httpx2.URL(address), self._home
        is_home = (url.host, url.port) == (home.host, home.port) and url.scheme in (home.scheme, "https")
        try:
            with self._client.stream("GET", url, headers=headers, auth=self._login if is_home else None) as response:
                body = self._body(response) if response.status_code == 200 else b""
        except httpx2.HTTPError as error:
            raise PassingError(str(error).rstrip(".") or type(error).__name__) from None
        return Fetched(response.status_code, response.headers, body)

    def _body(self, response: httpx2.Response) -> bytes:
        body = bytearray()
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > MOST_BYTES:
                raise ReadError(
                    f"is over the limit of {MOST_BYTES / 1e6:.0f} MB for a web page; download it, and add the file"
                )
            if time.monotonic() - self._last > _WHOLE_SECONDS:
                raise PassingError(f"it took more than {_WHOLE_SECONDS} seconds")
        return bytes(body)

    def _read_robots(self, address: httpx2.URL) -> Protego:
        """As in RFC 9309: a missing file allows everything, a failing server nothing, and any host may hold it."""
        try:
            found = self.get(str(address))
            for _ in range(_MOST_REDIRECTS):
                if found.status not in range(301, 309) or "location" not in found.headers:
                    break
                found = self.get(str(address := address.join(found.headers["location"])))
        except ReadError as error:
            raise SourceOfflineError(str(error)) from None
        return Protego.parse(found.body.decode("utf-8-sig", errors="replace"))


def _wait_after(answer: Fetched, attempt: int) -> float | None:
    """In seconds, if the server has asked for one."""
    if answer.status not in (429, 503):
        return None
    asked = answer.headers.get("retry-after", "").strip()
    if asked.isdecimal():
        return float(asked)
    with suppress(ValueError, OverflowError):  # A year that no calendar has.
        if date := parsedate_tz(asked):
            return mktime_tz(date) - time.time()
    return 2.0**attempt if answer.status == 429 else None
