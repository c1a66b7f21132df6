"""How Wikimedia can reach whoever runs this copy. It allows far more requests with one."""

import re

from itiviz.cache import kinds, records, store
from itiviz.core import settings
from itiviz.core.errors import ItivizError

ANONYMOUS_LIMIT, IDENTIFIED_LIMIT = 10, 200  # Requests a minute.


def contact() -> str:
    """ITIVIZ_CONTACT, or else the one that was saved."""
    return settings.contact() or (records.find(store.folder(kinds.CONTACT_FILE)) or {}).get(
        "value", ""
    )


def save_contact(address: str) -> None:
    """An empty one removes it."""
    is_address = re.fullmatch(r"\S+@\S+\.\S+|https?://\S+|", address := address.strip()[:200])
    if not is_address:
        raise ItivizError("The contact must be an email address or a web address.")
    records.write(store.folder(kinds.CONTACT_FILE), {"value": address})
