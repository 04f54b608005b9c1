"""Routes, each of which must say who may use it, and finding out who a caller is."""

import asyncio
import socket
import struct
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple, TypeVar

from aiohttp import web
from pydantic import BaseModel

from gridmodel.caller import Caller, NotAllowed, NotAuthenticated
from jobmanager.engine.desk import Desk
from jobmanager.identity.authority import Authority
from jobmanager.identity.tls import peer_chain

DESK = web.AppKey("desk", Desk)
AUTHORITY = web.AppKey("authority", Authority)
CALLER = web.RequestKey("caller", Caller)

Handler = TypeVar("Handler", bound=Callable[[web.Request], Awaitable[web.StreamResponse]])


class Access(StrEnum):
    """Who gets as far as the handler. Which jobs they may touch is for the Desk to say."""

    ANYBODY = "anybody"
    LOCAL = "anybody on the local socket"
    USER = "a known caller"
    ADMIN = "an admin"


class Route(NamedTuple):
    method: str
    path: str
    access: Access
    handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    # For the OpenAPI document. A body or a reply is a model, a media type, or several by type.
    query: type[BaseModel] | None = None
    body: type[BaseModel] | Mapping[str, object] | None = None
    reply: type[BaseModel] | str | None = None
    status: int = 200


class Routes(list[Route]):
    def add(
        self,
        method: str,
        path: str,
        access: Access,
        *,
        query: type[BaseModel] | None = None,
        body: type[BaseModel] | Mapping[str, object] | None = None,
        reply: type[BaseModel] | str | None = None,
        status: int = 200,
    ) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Route(method, path, access, handler, query, body, reply, status))
            return handler

        return register


async def admit(request: web.Request, access: Access) -> None:
    """Raise unless the caller may use a route with this rule. Leaves the caller in the request."""
    if access is Access.LOCAL and peer_uid(request) is None:
        raise NotAllowed("this is answered only on the CE's local socket")
    if access in (Access.USER, Access.ADMIN):
        request[CALLER] = await _identify(request)
    if access is Access.ADMIN and not request[CALLER].is_admin:
        raise NotAllowed("only an admin of this CE may do that")


def peer_uid(request: web.Request) -> int | None:
    """The user id at the other end of the local socket, or None over the network."""
    connection = request.get_extra_info("socket")
    if connection is None or connection.family != socket.AF_UNIX:
        return None
    layout = struct.Struct("iII")
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, layout.size)
    return int(layout.unpack(credentials)[1])


async def _identify(request: web.Request) -> Caller:
    authority = request.app[AUTHORITY]
    if (uid := peer_uid(request)) is not None:
        caller = await asyncio.to_thread(authority.from_socket, uid)
        return replace(caller, vo=request.app[DESK].site.local_vo)
    if "Authorization" in request.headers:
        scheme, _, token = request.headers["Authorization"].partition(" ")
        if scheme.lower() != "bearer":
            raise NotAuthenticated("the only Authorization that is taken here is `Bearer TOKEN`")
        return await asyncio.to_thread(authority.from_token, token.strip())
    tls = request.get_extra_info("ssl_object")
    if chain := tls and peer_chain(tls):
        return await asyncio.to_thread(authority.from_chain, chain)
    raise NotAuthenticated(
        "you presented no credential", remedy="use an X.509 proxy or a bearer token"
    )
