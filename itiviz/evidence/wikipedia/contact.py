"""The contact address that is sent with each request to Wikipedia.

It tells Wikimedia how to reach whoever runs this copy, and they allow far more requests with one.
"""

import re

from itiviz.cache import kinds, records, store
from itiviz.core import settings
from itiviz.core.errors import ItivizError

# Requests a minute, without a contact and with one.
ANONYMOUS_LIMIT = 10
IDENTIFIED_LIMIT = 200

_MAX_CHARACTERS = 200
_EMAIL_OR_URL = re.compile(r"\S+@\S+\.\S+|https?://\S+")


def contact() -> str:
    """Return ITIVIZ_CONTACT, or else the address that was saved, or else nothing."""
    if settings.contact():
        return settings.contact()
    record = records.find(store.folder(kinds.CONTACT_FILE)) or {}
    return str(record.get("value", ""))


def save_contact(address: str) -> None:
    """Save the address in the cache. An empty one removes it."""
    address = address.strip()[:_MAX_CHARACTERS]
    if address and not _EMAIL_OR_URL.fullmatch(address):
        raise ItivizError("The contact must be an email address or a web address.")
    records.write(store.folder(kinds.CONTACT_FILE), {"value": address})
