"""What the tests of a Hugging Face hub on loopback share. The fixture `hub` starts it."""

from huggingface_hub import constants

COMMIT = "a" * 40
MISSING = 404, "EntryNotFound"


def point_at(url, patch):
    template = url + "/{repo_id}/resolve/{revision}/{filename}"
    patch.setattr(constants, "ENDPOINT", url)
    patch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
