"""Tells the host of the requests that pages' scripts make, from which it draws the API to test."""

from collections import Counter

from toolkit import output
from visit.addresses import local, origin, shape
from visit.tab import Tab

_EXAMPLES_EACH = 3
_MOST_KINDS = 1500
_LONGEST_URL, _LONGEST_BODY = 4000, 50_000


class Calls:
    def __init__(self) -> None:
        self._told: Counter[tuple[str, str, str, bool]] = Counter()

    def tell(self, tab: Tab) -> None:
        """As the entries of a HAR file. A request that the crawl held back has no answer, and is not told."""
        while tab.calls:
            response = tab.calls.popleft()
            request, body = response.request, response.request.post_data_buffer or b""
            kind = request.method, origin(request.url), shape(local(request.url)), response.ok
            is_full = self._told[kind] >= _EXAMPLES_EACH or len(self._told) >= _MOST_KINDS
            # Where a redirect leads may be something that the caution rule forbids.
            if is_full or 300 <= response.status < 304 or len(request.url) > _LONGEST_URL:
                continue
            self._told[kind] += 1
            headers = [{"name": name, "value": value[:500]} for name, value in request.headers.items()]
            sent = {"text": body[:_LONGEST_BODY].decode(errors="replace")}
            content = {"mimeType": response.headers.get("content-type", "")[:100]}
            entry = {
                "_resourceType": "fetch",
                "request": {
                    "method": request.method,
                    "url": request.url,
                    "headers": headers[:50],
                    "postData": sent,
                },
                "response": {"status": response.status, "content": content},
            }
            output.progress({"requests": [entry]})
