"""Which of the waiting pieces of work goes next."""

from collections.abc import MutableMapping
from dataclasses import dataclass
from itertools import count
from typing import Generic, TypeVar

from cachetools import FIFOCache, LRUCache, TTLCache

_CACHED_PICTURES = 3
"""Recent pictures that count as encoded. The back end keeps four; a second look uses one."""
_MAX_OVERTAKES = 8
_MAX_NEW = 4
"""After so many new clients in a row, one of the others has a turn."""
_IDLE_SECONDS = 10
"""A client that has had no work here for so long is new again."""
_CLIENTS = 4096


@dataclass(eq=False, kw_only=True)
class Ticket:
    client: str
    picture: bytes = b""
    """A hash of the files, if later questions about them would cost less."""
    new: bool = False


T = TypeVar("T", bound=Ticket)


class Turns(Generic[T]):
    """A new client goes first. The others take turns, however much each has sent.

    A question about a recent picture may go out of turn. The back end has that picture's encoding
    cached, so the question costs far less now than later.
    """

    def __init__(self) -> None:
        self.waiting: list[T] = []
        self._active: MutableMapping[str, None] = TTLCache(_CLIENTS, _IDLE_SECONDS)
        self._latest_turn = LRUCache[str, int](_CLIENTS)
        self._overtakes = FIFOCache[bytes, int](_CACHED_PICTURES)
        """For each recent picture, how many more of its questions may go out of turn."""
        self._turns, self._new_in_a_row = count(1), 0

    def add(self, ticket: T) -> None:
        others = (other.client for other in self.waiting)
        ticket.new = ticket.client not in self._active and ticket.client not in others
        self._active[ticket.client] = None
        self.waiting.append(ticket)

    def leave(self, ticket: T) -> None:
        """It is done, or no longer wanted."""
        self._active[ticket.client] = None
        if ticket in self.waiting:
            self.waiting.remove(ticket)

    def ahead(self, ticket: T) -> int:
        """About how many go before one that is waiting."""
        if ticket.new:
            return [other for other in self.waiting if other.new].index(ticket)
        own = [other for other in self.waiting if other.client == ticket.client].index(ticket)
        others = {other.client for other in self.waiting} - {ticket.client}
        return min(self.waiting.index(ticket), own + (own + 1) * len(others))

    def take(self) -> T:
        new, known = ([t for t in self.waiting if t.new is wanted] for wanted in (True, False))
        if new and not (known and self._new_in_a_row >= _MAX_NEW):
            ticket = due = new[0]
        else:
            due = min(known, key=lambda own: self._latest_turn.get(own.client, 0))
            ticket = next((own for own in known if self._overtakes.get(own.picture)), due)
        self.waiting.remove(ticket)
        self._new_in_a_row = self._new_in_a_row + 1 if ticket.new else 0
        self._latest_turn[ticket.client] = next(self._turns)
        if ticket.picture:
            left = self._overtakes.pop(ticket.picture, 0)
            self._overtakes[ticket.picture] = _MAX_OVERTAKES if ticket is due else left - 1
        return ticket
