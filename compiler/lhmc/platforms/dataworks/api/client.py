"""One call to DataWorks: paced, counted, repeated where that is safe, and explained when it fails."""

import io
import logging
import os
import re
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from lhmc import __version__
from lhmc.model.diagnostic import LhmcError
from lhmc.model.estate import Environment
from lhmc.platforms.dataworks.api.credentials import Credentials
from lhmc.platforms.dataworks.api.errors import ApiError, error_for
from lhmc.platforms.endpoint import Endpoint, endpoint_of
from lhmc.platforms.remote import NoMoreCallsError, Session
from lhmc.platforms.retries import CONNECT_SECONDS, READ_SECONDS, until_admitted, until_answered

T = TypeVar("T")
DEFAULT_RATE = 5.0
"""Calls a second in every edition but Enterprise."""
PAGE_SIZE = 100


class Client:
    """Safe to share between threads."""

    def __init__(self, environment: Environment, session: Session) -> None:
        endpoint = endpoint_for(environment)
        self.clock = session.clock
        self._session, self._endpoint = session, endpoint
        self._credentials = Credentials(session.variables)
        # Quotas are for an account and region, so its workspaces take turns.
        self._pacer = session.pacer(endpoint.host, environment.rate or DEFAULT_RATE)
        self._exhausted: NoMoreCallsError | None = None
        self._last = threading.local()
        self._sdk, self._models = _load_sdk(endpoint, environment.region, self._credentials)

    @property
    def request_id(self) -> str:
        """Of this thread's last reply, for a failure that the server reports inside a successful call."""
        return getattr(self._last, "request_id", "none")

    def failure(self, message: str, hint: str = "") -> LhmcError:
        return LhmcError(f"{self._credentials.redact(message)} (request id {self.request_id})", hint)

    def read(self, action: str, key: str, shape: type[T], **parameters: object) -> T:
        return self.converge(lambda _: self.send(action, key, shape, **parameters))

    def pages(self, action: str, key: str, shape: type[T], **parameters: object) -> list[T]:
        items: list[T] = []
        previous, number = None, 0
        while True:
            number += 1
            page = self.read(action, "PagingInfo", dict, **parameters, PageNumber=number, PageSize=PAGE_SIZE)
            raw = page.get(key) or []
            total = self._convert(action, page.get("TotalCount", 0), int)
            if raw == previous or (not raw and len(items) < total):
                # A short list would pass for objects that are gone.
                raise self.failure(f"{action} stopped after {len(items)} of {total} items", "try again")
            items += [self._convert(action, item, shape) for item in raw]
            if len(items) >= total and (total or len(raw) < PAGE_SIZE):
                return items
            previous = raw

    def converge(self, attempt: Callable[[bool], T]) -> T:
        return until_answered(self.clock, attempt)

    def ensure(self, write: Callable[[], object], done: Callable[[], bool]) -> None:
        """Write once: after a lost reply, only if `done` finds that the first try had no effect."""
        self.converge(lambda again: None if again and done() else write())

    def do(self, action: str, **parameters: object) -> None:
        """Send, once, a write that returns only `Success`."""
        self.send(action, "Success", bool, **parameters)

    def send(self, action: str, key: str, shape: type[T], **parameters: object) -> T:
        """Make a call and return `key` of its reply. Only a throttled call, which did nothing, is sent again."""
        reply = until_admitted(self.clock, self._pacer, lambda: self._call(action, parameters))
        if reply.get("Success") is False:
            raise ApiError(f"{action} answered that it did not succeed (request id {self.request_id})")
        return self._convert(action, reply.get(key), shape)

    def _convert(self, action: str, value: object, shape: type[T]) -> T:
        try:
            return msgspec.convert(value, shape, strict=False)
        except msgspec.ValidationError as error:
            raise self.failure(f"{action} gave a reply that lhmc does not understand: {error}") from None

    def _call(self, action: str, parameters: dict[str, object]) -> dict[str, Any]:
        # Fetched here, so that a failure is not taken for one of the call's.
        self._credentials.get_credential()
        if not self._exhausted:
            self._pacer.wait()
        if self._exhausted:
            raise NoMoreCallsError(self._exhausted.message, self._exhausted.hint)
        invoke = self._invocation(action, parameters)
        self._session.count()
        try:
            reply: dict[str, Any] = invoke().body.to_map()
        except Exception as cause:  # An odd reply makes the SDK raise whatever its parsing meets.
            error = error_for(action, cause, self._endpoint, self._credentials.redact)
            if isinstance(error, NoMoreCallsError):
                self._exhausted = error
            raise error from None
        self._last.request_id = reply.get("RequestId", "none")
        return reply

    def _invocation(self, action: str, parameters: dict[str, object]) -> Callable[[], Any]:
        method = re.sub(r"(?<=.)(?=[A-Z])", "_", action).lower()
        upload = parameters.get("ResourceFile")
        if not isinstance(upload, bytes):
            request = getattr(self._models, f"{action}Request")().from_map(parameters)
            # `from_map` makes an empty list of each list that was not given, and the SDK would send it.
            vars(request).update({name: None for name, value in vars(request).items() if value == []})
            return lambda: getattr(self._sdk, method)(request)
        if self._endpoint.protocol != "https":
            # The SDK uploads through openplatform.aliyuncs.com and OSS, whatever the endpoint is.
            raise LhmcError(f"a binary file cannot be uploaded through {self._endpoint}", "give the resource a `url`")
        from darabonba.runtime import RuntimeOptions

        request = getattr(self._models, f"{action}AdvanceRequest")()
        request.from_map({**parameters, "ResourceFile": io.BytesIO(upload)})
        options = RuntimeOptions(connect_timeout=CONNECT_SECONDS * 1000, read_timeout=READ_SECONDS * 1000)
        return lambda: getattr(self._sdk, f"{method}_advance")(request, options)


def endpoint_for(environment: Environment) -> Endpoint:
    # The SDK's own table sends some regions (cn-qingdao) to a global host.
    return endpoint_of(environment.region, environment.endpoint, lambda region: f"dataworks.{region}.aliyuncs.com")


def _load_sdk(endpoint: Endpoint, region: str | None, credentials: Credentials) -> tuple[Any, Any]:
    try:
        from alibabacloud_dataworks_public20240518 import client, models
        from alibabacloud_tea_openapi.utils_models import Config
    except ImportError as error:
        raise LhmcError(
            f"the DataWorks SDK is not installed ({error})", "install lhmc with its extra: lhmc[dataworks]"
        ) from None
    # With DEBUG=sdk in the environment these print each request's headers, the token among them.
    for name in ("darabonba-core", "alibabacloud-tea", "credentials"):
        logging.getLogger(name).disabled = True
    # The SDK sends even loopback calls to HTTP_PROXY, whatever NO_PROXY says. The only way out is to name
    # another proxy, so the endpoint stands in as its own.
    proxied = endpoint.protocol == "http" and (os.environ.get("HTTP_PROXY") or os.environ.get("http_proxy"))
    config = Config(
        credential=credentials,
        region_id=region,
        endpoint=endpoint.host,
        protocol=endpoint.protocol,
        http_proxy=str(endpoint) if proxied else None,
        user_agent=f"lhmc/{__version__}",
        connect_timeout=CONNECT_SECONDS * 1000,
        read_timeout=READ_SECONDS * 1000,
    )
    return client.Client(config), models
