"""A web page, the site under an address, or the pages of a sitemap."""

import html
import mimetypes
import posixpath
import re
import time
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urljoin, urlsplit, urlunsplit

from openbook.errors import ReadError, SourceOfflineError, UsageError
from openbook.sources import secrets
from openbook.sources.folder import digest_of
from openbook.sources.ignoring import reason_by_suffix
from openbook.sources.protocol import Entry, Skipped, Unreadable
from openbook.sources.spool import Spool

if TYPE_CHECKING:
    from openbook.sources.fetching import Fetched, Fetcher

_ASSET = re.compile(r"\.(?:png|jpe?g|webp|avif|bmp|css|m?js|map)$", re.IGNORECASE)
_SITEMAP = re.compile(rb"<(?:\w+:)?(?:urlset|sitemapindex)\b")
_LISTED = re.compile(r"<loc>\s*(?:<!\[CDATA\[)?([^<\s]+?)(?:\]\]>)?\s*</loc>")
_FAILURES_IN_A_ROW = 10
_GRACE_HOURS = 24  # For a page that is refused: a login or a firewall may be mended, or the page be closed for good.
_Page = dict[
    str, Any
]  # Remembered of an address: its validators, version, suffix, links and when it was first refused.


class WebSource:
    kind = "web"

    def __init__(
        self, address: str, most_pages: int = 1000, rate: float = 10, pages: dict[str, _Page] | None = None
    ) -> None:
        """`rate` is in requests a second. `pages` is what the last scan learnt."""
        secrets.check_has_no_secret(address)
        self.location = _normalized(address) or ""
        if not self.location or secrets.has_variables(self.location):
            raise UsageError("That web address is not valid. A variable may stand only for its user name or password.")
        if most_pages < 1 or rate <= 0:
            raise UsageError("The limits on pages and on the rate must be more than 0.")
        self._address, self._most_pages, self._rate, self._pages = address, most_pages, rate, pages or {}
        self.uses_credentials = secrets.has_variables(address)
        self._bodies = Spool()
        path = urlsplit(self.location).path
        self._is_sitemap = path.endswith((".xml", ".xml.gz"))
        self._folder = re.sub(r"/(?:index\.\w+|[^/]*\.xml(?:\.gz)?|)$", "", unquote(path))

    @property
    def options(self) -> dict[str, Any]:
        return {"address": self._address, "most_pages": self._most_pages, "rate": self._rate, "pages": self._pages}

    def scan(self) -> Iterator[Entry | Skipped | Unreadable]:
        waiting, seen, pages = deque([self.location]), {self.location}, dict[str, _Page]()
        failures = requests = documents = 0
        self._bodies, found = Spool(), list[Entry | Skipped | Unreadable]()
        with closing(self._fetcher()) as fetcher:
            while waiting and documents < self._most_pages and requests < 3 * self._most_pages + 10:
                address, requests = waiting.popleft(), requests + 1
                page, outcome = self._visit(fetcher, address)
                # A closed section must not end the crawl, but a login that has opened nothing is not tried on and on.
                if "refused" not in page or failures == requests - 1:
                    has_failed = "refused" in page or (isinstance(outcome, Unreadable) and outcome.may_pass)
                    failures = failures + 1 if has_failed else 0
                if failures >= _FAILURES_IN_A_ROW and isinstance(outcome, Unreadable):
                    raise SourceOfflineError(f"{failures} requests in a row have failed: {address} {outcome.reason}")
                found += [outcome] if outcome else []
                documents += "version" in page
                pages |= {address: page} if page else {}
                waiting += (new := [link for link in page.get("links", ()) if link not in seen])
                seen.update(new)
        if not any(isinstance(outcome, Entry) for outcome in found):
            causes = (f"{outcome.name} {outcome.reason}" for outcome in found if not isinstance(outcome, Entry))
            raise SourceOfflineError(next(causes, "no page was found there"))
        if waiting:
            found.append(
                Unreadable(
                    self.location, f"has more than {self._most_pages:,} pages; raise --max-pages to read the rest"
                )
            )
        self._pages = pages
        yield from found

    def read(self, entry: Entry) -> bytes:
        if entry.name in self._bodies:
            return self._bodies[entry.name]
        with closing(self._fetcher()) as fetcher:  # It is unchanged, but has to be read again.
            return _page_bytes(fetcher.get(entry.name))

    def _fetcher(self) -> Fetcher:
        from openbook.sources.fetching import Fetcher

        parts = urlsplit(secrets.expanded(self._address))
        login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
        return Fetcher(self.location, self._rate, login)

    def _visit(self, fetcher: Fetcher, address: str) -> tuple[_Page, Entry | Skipped | Unreadable | None]:
        from openbook.sources.fetching import LongWaitError, PassingError

        if not fetcher.is_allowed(address):
            return {}, Skipped(address, "is closed to crawlers by robots.txt")
        if address != self.location and not self._is_sitemap and (reason := reason_by_suffix(urlsplit(address).path)):
            return {}, Skipped(address, reason)
        page = self._pages.get(address, {})
        try:
            answer = fetcher.get(address, page.get("validators"))
        except LongWaitError as error:
            raise SourceOfflineError(str(error)) from None
        except PassingError as error:
            return page, Unreadable(address, f"could not be fetched ({error})", may_pass=True)
        except ReadError as error:
            return {}, Unreadable(address, str(error))
        if answer.status != 304 and (target := answer.headers.get("location")) and answer.status in range(300, 400):
            if links := self._within_reach(address, [target]):
                return {"links": links}, None
            reason = f"leads to {target.partition('?')[0]}, outside of the source"
            if page and answer.status in (302, 303, 307):  # As to a form for signing in.
                return _refused(address, page, reason)
            return {}, Skipped(address, reason)
        if page and answer.status in (401, 403):
            return _refused(address, page, f"could not be fetched (the server answered {answer.status})")
        if answer.status not in (200, 304):
            return {}, Unreadable(address, f"could not be fetched (the server answered {answer.status})")
        if answer.status == 200:
            page = self._learnt(address, answer)
        page = {key: value for key, value in page.items() if key != "refused"}
        return page, Entry(address, page["version"], suffix=page["suffix"]) if "version" in page else None

    def _learnt(self, address: str, answer: Fetched) -> _Page:
        pairs = (("etag", "if-none-match"), ("last-modified", "if-modified-since"))
        page: _Page = {
            "validators": {asked: answer.headers[given] for given, asked in pairs if given in answer.headers}
        }
        body = _page_bytes(answer)
        if self._is_sitemap and body.startswith(b"\x1f\x8b"):
            body = zlib.decompressobj(wbits=31).decompress(body, 50_000_000)
        if _SITEMAP.search(body, 0, 2000):
            listed = map(html.unescape, _LISTED.findall(body.decode(errors="replace")))
            return page | {"links": self._within_reach(address, list(listed))}
        kind = answer.headers.get("content-type", "").partition(";")[0].strip().lower()
        is_vague = kind in ("", "text/plain", "application/octet-stream")
        own_suffix = posixpath.splitext(urlsplit(address).path)[1]
        suffix = own_suffix if is_vague else mimetypes.guess_extension(kind) or own_suffix
        if "html" in kind and not self._is_sitemap:
            import turbohtml

            parsed = turbohtml.parse(body, detect_encoding=True)
            targets = [link.attr("href") or link.attr("src") or "" for link in parsed.select("a[href], frame[src]")]
            page["links"] = self._within_reach(parsed.base_url(address), targets)
        self._bodies[address] = body
        return page | {"version": digest_of(body), "suffix": f"/page{suffix}"}

    def _within_reach(self, base: str, targets: list[str]) -> list[str]:
        home, links = urlsplit(self.location), []
        for link in filter(None, (_normalized(target, base) for target in targets)):
            parts = urlsplit(link)
            # A server may read %2e%2e or a backslash as a step upward.
            path = posixpath.normpath(unquote(parts.path).replace("\\", "/"))
            is_inside = parts.netloc == home.netloc and parts.scheme in (home.scheme, "https")
            is_document = not _ASSET.search(path)
            if is_inside and is_document and f"{path}/".startswith(f"{self._folder}/"):
                links.append(link)
        return list(dict.fromkeys(links))


def _refused(address: str, page: _Page, reason: str) -> tuple[_Page, Unreadable]:
    """Its links outlast its text, since the pages behind them answer for themselves."""
    since = page.get("refused", time.time())
    if "version" in page and time.time() < since + _GRACE_HOURS * 3600:
        notice = f"{reason}; its text is removed once that has lasted {_GRACE_HOURS} hours"
        return page | {"refused": since}, Unreadable(address, notice, may_pass=True)
    return {"links": page.get("links", []), "refused": since}, Unreadable(address, reason)


def _normalized(address: str, base: str = "") -> str | None:
    """Without its fragment and its login. None if it is no web address."""
    try:
        parts = urlsplit(urljoin(base, address.strip()))
        is_valid = (
            parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and address.strip().isprintable()
        )
    except ValueError:
        return None
    host = parts.netloc.rpartition("@")[2].lower()
    return (
        urlunsplit((parts.scheme, host, parts.path.replace(" ", "%20") or "/", parts.query, ""))
        if is_valid and len(address) < 2000
        else None
    )


def _page_bytes(answer: Fetched) -> bytes:
    """The charset in a header outranks the page's own, and would be lost with the header."""
    if answer.status != 200:
        raise ReadError(f"could not be fetched (the server answered {answer.status})")
    declared = re.match(r"text/html.*charset=\"?([\w-]+)", answer.headers.get("content-type", ""), re.IGNORECASE)
    has_mark = answer.body.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"))
    return f'<meta charset="{declared[1]}">'.encode() + answer.body if declared and not has_mark else answer.body
