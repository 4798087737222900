"""Clients for S3, Google Cloud Storage and Azure, with credentials from the usual places."""

import functools
import os
import re
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

if TYPE_CHECKING:
    from obstore.store import ObjectStore

SCHEMES = ("s3", "gs", "az", "abfs", "abfss")
# A signed request stays valid for five minutes, and retries are not signed again.
OUTAGE_SECONDS = 240
_VARIABLES = ("AWS_", "GOOGLE_", "AZURE_")
_STATUS = re.compile(r"status code: (\d{3}[A-Za-z ]*)")


def open_bucket(url: str, patience: float = OUTAGE_SECONDS) -> "ObjectStore":
    """Return the objects under a prefix. Failed requests are retried for `patience` seconds."""
    environment = frozenset(item for item in os.environ.items() if item[0].startswith(_VARIABLES))
    return _client(url, patience, environment)


@functools.lru_cache(maxsize=64)
def _client(url: str, patience: float, environment: frozenset) -> "ObjectStore":
    from obstore.store import from_url

    scheme, rest = url.split("://", 1)
    bucket, _, prefix = rest.partition("/")
    options = _aws_options(environment) if scheme == "s3" else {}
    client: Any = {"timeout": timedelta(hours=1), "read_timeout": timedelta(seconds=patience)}
    if options.get("endpoint", "").startswith("http://"):
        client["allow_http"] = True
    return from_url(
        f"{scheme}://{bucket}/{quote(prefix)}",
        client_options=client,
        retry_config={
            "max_retries": 1000,
            "retry_timeout": timedelta(seconds=patience),
            "backoff": {"max_backoff": timedelta(seconds=3)},
        },
        **options,
    )


@functools.lru_cache(maxsize=1)
def _aws_options(environment: frozenset) -> dict[str, Any]:
    """Ask botocore, which knows profiles, single sign-on and roles, as the `aws` command does."""
    from botocore.session import Session

    session = Session()
    variables, profile = dict(environment), session.get_scoped_config()
    options: dict[str, Any] = {
        "region": variables.get("AWS_REGION") or session.get_config_variable("region"),
        "endpoint": variables.get("AWS_ENDPOINT_URL_S3")
        or variables.get("AWS_ENDPOINT_URL")
        or variables.get("AWS_ENDPOINT")
        or profile.get("endpoint_url"),
    }
    if credentials := session.get_credentials():
        options["credential_provider"] = functools.partial(_current_keys, credentials)
    else:
        options["skip_signature"] = True  # Public data needs no account.
    return {name: value for name, value in options.items() if value}


def _current_keys(credentials: Any) -> dict[str, Any]:
    keys = credentials.get_frozen_credentials()  # Renews keys that are about to expire.
    return {
        "access_key_id": keys.access_key,
        "secret_access_key": keys.secret_key,
        "token": keys.token,
        "expires_at": datetime.now(UTC) + timedelta(minutes=10),
    }


def answered(error: Exception) -> bool:
    """Tell a server's refusal from a broken connection."""
    return bool(_STATUS.search(str(error)))


def explain(error: Exception) -> str:
    """Say why a request failed. The error's own text is not safe: servers echo keys in it."""
    text = str(error)
    status = _STATUS.search(text)
    code = re.search(r"<Code>(\w+)</Code>", text)
    if not status and "HTTP error" in text:
        return "the server does not answer. Check the endpoint and the network"
    if not status:  # The client's own complaint, which can quote a variable's value.
        for name, value in os.environ.items():
            if name.startswith(_VARIABLES) and len(value) > 8:
                text = text.replace(value, f"${name}")
        return text.partition("\n")[0]
    reason = status[1].strip() + (f" ({code[1]})" if code else "")
    advice = {"3": "the region", "4": "the bucket's name, the credentials and their permissions"}
    return f"the server answers {reason}. Check {advice.get(status[1][0], 'the service')}"
