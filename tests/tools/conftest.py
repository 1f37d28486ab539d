from tests.vendors.fixtures import vendor  # noqa: F401
