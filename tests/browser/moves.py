"""What several browser tests do."""

from playwright.sync_api import expect


def go(page, name):
    page.get_by_test_id("stSidebar").get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("itiviz" if name == "Home" else name)
