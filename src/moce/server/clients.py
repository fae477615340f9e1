"""Who sent a request: whose turn it takes, and whose jobs it may see."""

from dataclasses import dataclass
from hashlib import sha256
from typing import Annotated

from fastapi import Depends, Header
from starlette.requests import Request

from moce.schema.errors import InputError

HEADER = "Moce-Client"
_SHORTEST = 16
_HELP = (
    f"A secret of your own, of {_SHORTEST} characters or more. Clients take turns by it, "
    "and a job that was made with it is shown only with it."
)


@dataclass(frozen=True)
class Client:
    name: str
    """Those with no secret are told apart by their address and their program."""
    owner: str = ""
    """A hash of the secret, if there is one."""


async def _client(
    request: Request, secret: Annotated[str, Header(alias=HEADER, description=_HELP)] = ""
) -> Client:
    if not secret:
        address = request.client.host if request.client else ""
        return Client(f"{address} {request.headers.get('user-agent', '')}")
    if len(secret) < _SHORTEST:
        raise InputError(f"{HEADER} is a secret, so it needs {_SHORTEST} characters or more")
    owner = sha256(secret.encode()).hexdigest()
    return Client(owner, owner)


Sender = Annotated[Client, Depends(_client)]
