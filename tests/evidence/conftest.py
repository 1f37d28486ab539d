from tests.vendors.fixtures import quick_retries, vendor  # noqa: F401
