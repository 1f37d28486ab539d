"""Where Temporal is, from the settings."""

from temporalio.client import Client, TLSConfig

from moot import settings
from moot.errors import InputError, SetupError
from moot.text import one_line, redact


class Temporal:
    def __init__(self) -> None:
        self.address = settings.temporal_address() or ""
        if not self.address or "/" in self.address or "@" in self.address:
            raise InputError("Set MOOT_TEMPORAL_ADDRESS to a host and port, as in localhost:7233.")
        self.namespace = settings.temporal_namespace()
        self.task_queue = settings.temporal_task_queue()
        self._api_key = settings.temporal_api_key()
        self._tls = _tls(has_api_key=bool(self._api_key))

    async def connect(self) -> Client:
        try:
            return await Client.connect(
                self.address, namespace=self.namespace, api_key=self._api_key, tls=self._tls
            )
        except (RuntimeError, ValueError) as error:
            raise self.fault(error) from None

    def fault(self, error: BaseException) -> SetupError:
        said = one_line(redact(str(error)), 300).rstrip(".") or "no answer"
        return SetupError(
            f"Can't use Temporal at {self.address}: {said}. "
            "Check that it is up, and the MOOT_TEMPORAL_ settings."
        )


def _tls(has_api_key: bool) -> TLSConfig | bool:
    authority = settings.temporal_tls_ca()
    certificate, key = settings.temporal_tls_cert(), settings.temporal_tls_key()
    if bool(certificate) != bool(key):
        raise InputError("Set both MOOT_TEMPORAL_TLS_CERT and MOOT_TEMPORAL_TLS_KEY, or neither.")
    asked = settings.temporal_tls()
    if asked is False or not (asked or authority or certificate or has_api_key):
        return False
    return TLSConfig(server_root_ca_cert=authority, client_cert=certificate, client_private_key=key)
