"""Fetches single web addresses, politely and within bounds."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

import httpx2
from protego import Protego

from openbook.errors import ReadError, SourceOfflineError

AGENT = "openbook"
MOST_BYTES = 50_000_000
_SILENCE_SECONDS = 20
_WHOLE_SECONDS = 120
_LONGEST_DELAY = 60


class PassingError(ReadError):
    """The server or the network has failed, which says nothing about the page."""


@dataclass(frozen=True)
class Fetched:
    status: int
    headers: Mapping[str, str]
    body: bytes


class Fetcher:
    def __init__(self, rate: float, login: tuple[str, str] | None) -> None:
        self._client = httpx2.Client(headers={"user-agent": AGENT}, timeout=_SILENCE_SECONDS, auth=login)
        self._delay, self._last = 1 / rate, 0.0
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
        time.sleep(max(0, self._last + self._delay - time.monotonic()))
        self._last = time.monotonic()
        try:
            with self._client.stream("GET", address, headers=headers) as response:
                if response.status_code >= 500 or response.status_code in (408, 429):
                    raise PassingError(f"the server answered {response.status_code}")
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
        """As in RFC 9309, a missing file allows everything, and a failing server nothing."""
        try:
            found = self.get(str(address))
            for _ in range(5):
                target = address.join(found.headers.get("location", ""))
                if found.status not in range(301, 309) or target.host != address.host:
                    break
                found = self.get(str(address := target))
        except ReadError as error:
            raise SourceOfflineError(str(error)) from None
        return Protego.parse(found.body.decode("utf-8-sig", errors="replace"))
