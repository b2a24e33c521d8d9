"""Finds credentials with the clouds' own libraries, where those are installed.

The extension imports this at the first remote request, and calls `find` on a thread of the library.
"""

import importlib
import os
from datetime import UTC, datetime
from typing import Any

# A key ID, a secret key, a token, and the expiry in seconds since 1970 or 0.
Credentials = tuple[str | None, str | None, str | None, int]

_READ_ONLY = "https://www.googleapis.com/auth/devstorage.read_only"


def _import_if_installed(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name and f"{name}.".startswith(f"{error.name}."):
            return None
        raise


def _seconds(expiry: datetime | None) -> int:
    return int(expiry.replace(tzinfo=expiry.tzinfo or UTC).timestamp()) if expiry else 0


def _from_botocore() -> Credentials | None:
    sessions = _import_if_installed("botocore.session")
    # A new session has nothing cached, so keys that were refused are not simply given again.
    found = sessions and sessions.Session().get_credentials()
    if not found:
        return None
    keys = found.get_frozen_credentials()
    # botocore has no public name for the expiry. Without it, the keys are renewed once refused.
    expiry = getattr(found, "_expiry_time", None)
    return keys.access_key, keys.secret_key, keys.token, _seconds(expiry)


def _from_google_auth() -> Credentials | None:
    auth = _import_if_installed("google.auth")
    if not auth:
        return None
    try:
        found, _ = auth.default(scopes=[_READ_ONLY])
    except auth.exceptions.DefaultCredentialsError:
        if os.environ.get("GOOGLE_APPLICATION_CREDENTIALS"):
            raise
        return None
    found.refresh(importlib.import_module("google.auth.transport.requests").Request())
    return None, None, found.token, _seconds(found.expiry)


def find(scheme: str) -> Credentials | str | None:
    """None leaves it to the environment's variables, which come first. A string is an error."""
    if scheme == "s3" and not os.environ.get("AWS_ACCESS_KEY_ID"):
        library, ask = "botocore", _from_botocore
    elif scheme == "gs" and not os.environ.get("GOOGLE_OAUTH_ACCESS_TOKEN"):
        library, ask = "google-auth", _from_google_auth
    else:
        return None
    try:
        return ask()
    except ImportError as error:
        return f"{library} cannot be used: {error}"
    except Exception as error:
        # Its text may quote a credential, such as in the output of a `credential_process`.
        return (
            f"{library} raised {type(error).__name__} "
            "(HEADRACE_STORAGE_ANONYMOUS=1 reads public data without credentials)"
        )
